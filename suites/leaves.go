package suites

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// leaf is a string or number in a JSON document, and the way to it.
type leaf struct {
	steps []string
	value string
	// listAt is how many steps lead to the outermost list that holds it; -1 if none does.
	listAt int
}

// path is the leaf's path as deadzone.yaml would give it.
func (l leaf) path() string { return joinPath(l.steps) }

func (l leaf) name() string { return l.steps[len(l.steps)-1] }

func joinPath(steps []string) string {
	if len(steps) == 0 {
		return "$"
	}
	escaped := make([]string, len(steps))
	for i, step := range steps {
		escaped[i] = gjson.Escape(step)
	}
	return strings.Join(escaped, ".")
}

// leaves lists a document's leaves, shallowest first. Text that is not JSON has none.
func leaves(document string) (found []leaf) {
	var visit func(at leaf, node gjson.Result)
	visit = func(at leaf, node gjson.Result) {
		if node.Type != gjson.JSON {
			if at.value = node.String(); at.value != "" && len(at.steps) > 0 {
				found = append(found, at)
			}
			return
		}
		if node.IsArray() && at.listAt < 0 {
			at.listAt = len(at.steps)
		}
		node.ForEach(func(name, child gjson.Result) bool {
			step := name.Str
			if node.IsArray() {
				step = strconv.Itoa(int(name.Num))
			}
			visit(leaf{steps: append(slices.Clip(at.steps), step), listAt: at.listAt}, child)
			return true
		})
	}
	if gjson.Valid(document) {
		visit(leaf{listAt: -1}, gjson.Parse(document))
	}
	slices.SortStableFunc(found, func(a, b leaf) int { return len(a.steps) - len(b.steps) })
	return found
}
