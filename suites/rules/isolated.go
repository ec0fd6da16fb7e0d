package rules

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// isolated: a rejected write does not hold up other entities.
func isolated(t *trial) {
	first := slices.IndexFunc(t.writes, func(w *write) bool { return w.rejected })
	if first < 0 {
		return
	}
	blocker := t.writes[first]
	rejectedAt := blocker.find((*attempt).refused).Reply.At
	for _, w := range t.writes[first+1:] {
		triedSince := w.find(func(a *attempt) bool { return a.Received.After(rejectedAt) }) != nil
		if shown := t.ending(w); (shown == scenarios.Pending || shown == scenarios.Attention) && w.owed() && !w.tookEffect() && !triedSince {
			t.violate(w, t.atEnd(), "Set a rejected write aside, with any writes to its entity if you like, and go on with the rest.",
				"write %s is held up behind write %s, which was rejected and is to another entity", w.Name, blocker.Name)
		}
	}
}
