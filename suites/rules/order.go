package rules

import (
	"slices"

	"github.com/deadzone/deadzone/suites/history"
)

// order: writes to one entity take effect in the order they were made.
func order(t *trial) {
	const remedy = "Send an entity's writes one at a time, oldest first, and let a failed one keep its place."
	probe := t.h.Terms.Probe
	lastShown := map[string]*write{} // by entity
	for _, w := range t.writes {
		if w.occurrences > 0 {
			lastShown[w.Entity] = w
		}
	}
	previous := map[string]*write{} // by entity and user: the last-made write that the probe shows
	for _, w := range t.writes {
		lane := w.Entity + " " + string(w.User)
		earlier := previous[lane]
		if !w.promised() {
			continue
		}
		if w.occurrences > 0 && len(w.twins) == 1 {
			previous[lane] = w
		}
		switch {
		case earlier == nil || len(w.twins) > 1:
		case probe.Shows == history.EveryEffect && probe.Unordered:
			t.cannotObserve()
		case probe.Shows == history.EveryEffect && w.occurrences > 0 && (earlier.first > w.first || earlier.effects > 1 && earlier.last > w.last):
			t.violate(w, t.lastLanding(earlier), remedy, "write %s took effect after write %s, which was made later", earlier.Name, w.Name)
		case probe.Shows != history.EveryEffect && w.occurrences == 0 && w.firstSaved() != nil && lastShown[w.Entity].Made.Before(w.Made):
			t.violate(w, t.lastLanding(earlier), remedy, "write %s overwrote write %s, which was made later", earlier.Name, w.Name)
		}
	}
	if probe.Shows == history.LatestOfAll && len(t.byEntity) > 1 && len(t.byEntity) < len(t.writes) {
		t.cannotObserve()
	}
}

// lastLanding is the attempt of w that reached the server last.
func (t *trial) lastLanding(w *write) moment {
	if len(w.attempts) == 0 {
		return seen(t.h.Probed)
	}
	return by(slices.MaxFunc(w.attempts, func(a, b *attempt) int { return a.Forwarded.Compare(b.Forwarded) }))
}
