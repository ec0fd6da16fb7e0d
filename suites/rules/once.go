package rules

import (
	"bytes"
	"slices"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// once: one intent has at most one effect.
func once(t *trial) {
	if t.h.Terms.Probe.Shows != history.EveryEffect || t.h.Terms.Probe.Repeats {
		t.cannotObserve()
	}
	for _, w := range t.writes {
		allowed := 0
		for _, twin := range w.twins {
			allowed += t.perEffect(twin)
		}
		if !w.eldest() || !w.counted || w.occurrences <= allowed {
			continue
		}
		when := seen(t.h.Probed)
		for _, a := range slices.Backward(w.attempts) {
			if !a.Forwarded.IsZero() {
				when = by(a)
				break
			}
		}
		if first := w.firstSaved(); first != nil {
			// A reply that is no replay of the first is the surest sign of a second effect.
			if other := w.find(func(a *attempt) bool { return a.Saved() && !bytes.Equal(a.Server.Body, first.Server.Body) }); other != nil && len(w.twins) == 1 {
				when = by(other)
			}
		}
		applied := "write " + w.Name + " was applied " + times(w.effects)
		if len(w.twins) > 1 {
			applied += ", though it was made only " + times(len(w.twins))
		}
		switch keys := w.keys(); {
		case w.Route == scenarios.NaturalRoute:
			t.violate(w, when, "Let the entity's own id identify a create, with a unique constraint, whatever key it comes with.", "%s", applied)
		case len(keys) > len(w.twins):
			t.violate(w, when, remedyNewKey, "%s, under %d different keys", applied, len(keys))
		case len(keys) == 0:
			t.violate(w, when, "Send a key that is made once for each write, and have the server apply each key once.", "%s, with no key", applied)
		case len(w.attempts) == 1 && len(w.twins) == 1:
			t.violate(w, when, "In the server, apply a write once. If it is meant to make several like records, have the effects probe list only one of them.",
				"%s, though it was sent only once", applied)
		default:
			t.violate(w, when, "In the server, insert the key under a unique constraint, in the same transaction as the effect, and keep it.",
				"%s, though every attempt carried the same key", applied)
		}
	}
}
