package suites

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

var (
	keyName      = regexp.MustCompile(`(?i)idempoten|dedup|mutation[-_]?id`)
	possibleName = regexp.MustCompile(`^(?i:(.*[-_])?(id|uuid|key|nonce))$|[a-z](Id|ID|Key)$`)
	randomID     = regexp.MustCompile(`(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}`)
	notAlphanum  = regexp.MustCompile(`[^a-z0-9]`)
)

// spot is a place in a request that holds something, and the setting that would make that the key.
type spot struct{ name, value, setting string }

// spots lists where a write's key could be.
func (r *clientRun) spots(l landed) (spots []spot) {
	a, carried := l.attempt, l.carried()
	for _, name := range slices.Sorted(maps.Keys(a.Header)) {
		spots = append(spots, spot{name, a.Header.Get(name), "key: {header: " + name + "}"})
	}
	target, _ := url.ParseRequestURI(a.URL) // the fake has already parsed it
	for _, name := range slices.Sorted(maps.Keys(target.Query())) {
		spots = append(spots, spot{name, target.Query().Get(name), fmt.Sprintf("key: {query: '%s'}", name)})
	}
	list, listed := listOf(l)
	for _, f := range leaves(carried.Content) {
		setting := fmt.Sprintf("key: {json: '%s'}", f.path())
		switch {
		case f.name() == "$path":
			continue
		case carried.Batched && r.cfg.Batch.Key != "":
			setting = fmt.Sprintf("batch: {items: '%s', key: '%s'}", r.cfg.Batch.Items, f.path())
		case listed && f.listAt == len(list) && len(f.steps) > len(list)+1 && slices.Equal(f.steps[:len(list)], list):
			setting = fmt.Sprintf("batch: {items: '%s', key: '%s'}", joinPath(list), joinPath(f.steps[len(list)+1:]))
		case strings.Contains(a.Header.Get("Content-Type"), "form") && len(f.steps) == 1:
			setting = fmt.Sprintf("key: {form: '%s'}", f.name())
		}
		spots = append(spots, spot{f.name(), f.value, setting})
	}
	for _, segment := range strings.Split(target.Path, "/") {
		if before, _, _ := strings.Cut(target.Path, segment); randomID.MatchString(segment) {
			spots = append(spots, spot{"an id in its path", segment, fmt.Sprintf("key: {path: '^%s([^/]+)'}", regexp.QuoteMeta(before))})
		}
	}
	return slices.DeleteFunc(spots, func(s spot) bool {
		return s.value == "" || s.value == l.Entity || strings.Contains(s.value, l.Tracer) || fakeserver.TokenPattern.MatchString(s.value)
	})
}

func (s spot) inItem() bool { return strings.HasPrefix(s.setting, "batch:") }

func (s spot) couldBeKey() bool {
	return keyName.MatchString(s.name) || !dialect.Sensitive(s.name) && (possibleName.MatchString(s.name) || randomID.MatchString(s.value))
}

// listOf returns the steps to the list that a write's tracer is in, if it is in one.
func listOf(l landed) (steps []string, listed bool) {
	for _, f := range leaves(l.carried().Content) {
		if f.listAt >= 0 && strings.Contains(f.value, l.Tracer) {
			return f.steps[:f.listAt], true
		}
	}
	return nil, false
}

// checkKey tells a key that travels somewhere else, which is a matter of
// set-up, from no key at all, which is a verdict. A mere id counts only where
// nothing has settled the key's place: neither the config nor the reference wire.
func (r *clientRun) checkKey(l landed) error {
	key := r.cfg.Key
	if l.key() != "" || key.None {
		return nil
	}
	plain := func(path string) string {
		return notAlphanum.ReplaceAllString(strings.ToLower(path[strings.LastIndex(path, ".")+1:]), "")
	}
	named := plain(key.Header + key.JSON + key.Form + key.Query + r.cfg.Batch.Key)
	spots := r.spots(l)
	// Under a place that is in the body or path, a miss is more likely a slip in the config than a client that forgot.
	unsettled := key.Header == "" && r.suite.target.Server.Traits().Wire != ReferenceWire
	i := -1
	for _, likely := range []func(spot) bool{
		func(s spot) bool { return named != "" && plain(s.name) == named },
		func(s spot) bool { return unsettled && s.inItem() && s.couldBeKey() && randomID.MatchString(s.value) },
		func(s spot) bool { return keyName.MatchString(s.name) },
		func(s spot) bool { return unsettled && s.couldBeKey() && (s.inItem() || randomID.MatchString(s.value)) },
	} {
		if i < 0 {
			i = slices.IndexFunc(spots, likely)
		}
	}
	if i < 0 {
		return nil
	}
	return fmt.Errorf("the client's write has no key in %s, but it has %s\nIf that is its key, set %s in deadzone.yaml. If it sends none, set key: none",
		r.h.Terms.KeyPlace, spots[i].name, spots[i].setting)
}

// checkNatural looks at a write that has the key of an earlier one. That is a
// bug, unless the key is all that names the entity.
func (r *clientRun) checkNatural(l landed) error {
	target, _ := url.ParseRequestURI(l.attempt.URL) // the fake has already parsed it
	content := l.carried().Content
	mentions := strings.Count(content, l.Entity)
	if !strings.Contains(content, `"$path"`) {
		mentions += strings.Count(target.RequestURI(), l.Entity)
	}
	if r.cfg.Key.Natural || r.cfg.Key.InHeader() && r.cfg.Batch.Key == "" || !strings.Contains(l.key(), l.Entity) || mentions > 1 {
		return nil
	}
	return fmt.Errorf("what is in %s is the entity's own id, the same for two writes to it\n"+
		"If an entity is only ever created, add natural: true under key in deadzone.yaml. If each write replaces it, set key: none", r.h.Terms.KeyPlace)
}

// checkBatchPath reports a batch.items that misses the list. A write that is in no list may simply have gone alone.
func (r *clientRun) checkBatchPath(l landed) error {
	if list, listed := listOf(l); listed && r.cfg.Batch.Items != "" && !l.carried().Batched {
		return fmt.Errorf("batch.items is %s, but the client's write is in the list at %s", r.cfg.Batch.Items, joinPath(list))
	}
	return nil
}

// checkUndeclaredBatches looks for a client that batches items with ids of
// their own, which would be judged by the request's key alone. A list may also
// be just part of one write, so it takes writes that queue up to tell.
func (r *clientRun) checkUndeclaredBatches(l landed) error {
	spots := r.spots(l)
	i := slices.IndexFunc(spots, func(s spot) bool { return s.inItem() && s.couldBeKey() })
	if i < 0 || r.cfg.Batch.Items != "" {
		return nil
	}
	names := []string{"q1", "q2", "q3", "q4"}
	if err := r.fake.Script(fakeserver.Fault{Write: r.tracer(names[0]), Do: fakeserver.DoHold, Times: fakeserver.Always}); err != nil {
		return err
	}
	last := ""
	for _, name := range names {
		// A client that answers only once the server has cannot queue writes.
		if r.clients[scenarios.TheClient].busy() {
			break
		}
		if err := r.write(scenarios.Write{Name: name}); err != nil && !errors.Is(err, errStalled) {
			return err
		}
		last = r.tracer(name)
	}
	r.fake.Heal()
	if _, err := r.await(func() (bool, time.Duration, error) {
		return read(r.world, func() bool { return r.saved[last] }), 0, nil
	}); err != nil || !slices.ContainsFunc(r.snapshot().Attempts, func(a history.Attempt) bool { return len(a.Writes) > 1 }) {
		return err
	}
	list, _ := listOf(l)
	return fmt.Errorf("the client sends several writes in one request, and each has %s\nIf that is its key, set %s in deadzone.yaml. "+
		"If the request's key covers them all, set batch: {items: '%s'}", spots[i].name, spots[i].setting, joinPath(list))
}
