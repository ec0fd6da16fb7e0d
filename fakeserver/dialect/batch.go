package dialect

import (
	"errors"
	"slices"
	"strings"
)

// Batch locates the items of a request that carries several writes.
type Batch struct {
	Items string `yaml:"items" doc:"Path of the list of writes; $ if the body is the list."`
	Key   string `yaml:"key" doc:"Path of the key inside one item. Left out, the request's key covers them all."`
}

// Validate reports a batch that has a key but no items.
func (b Batch) Validate() error {
	if b.Items == "" {
		return errors.New("batch needs items: the path of the list of writes")
	}
	return nil
}

func (b Batch) keyOf(item []byte) string {
	if b.Key == "" {
		return ""
	}
	return Lookup(item, b.Key).String()
}

// atBothLevels lets a path be given from the top of the body or from the top of an item.
func (b Batch) atBothLevels(paths []string) []string {
	if b.Items == "" {
		return paths
	}
	inItem := dotted(dotted(b.Items) + ".*.")
	var both []string
	for _, path := range paths {
		within := strings.TrimPrefix(dotted(path), inItem)
		both = append(both, path, within, inItem+within)
	}
	return both
}

// readBatch adds a write for each item, and returns the tracers that are in
// none. A write's content is whatever its key covers: its item or the whole request.
func (d *Dialect) readBatch(req *Request, whole Write, tracers []string) (outside []string) {
	inside := map[string]bool{}
	for _, item := range Lookup(marshal(req.tree), d.Batch.Items).Array() {
		text := []byte(item.Raw)
		found := d.Tracers(text)
		if len(found) == 0 {
			continue
		}
		w := whole
		if d.Batch.Key != "" {
			tree, _ := ParseJSON(text)
			w = d.describe(tree, text)
			w.Key = d.Batch.keyOf(text)
		}
		w.Batched = true
		for _, w := range w.forEach(found) {
			req.Writes, req.items, inside[w.Tracer] = append(req.Writes, w), append(req.items, item.Raw), true
		}
	}
	return slices.DeleteFunc(tracers, func(tracer string) bool { return inside[tracer] })
}
