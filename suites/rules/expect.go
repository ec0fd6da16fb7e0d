package rules

import (
	"maps"
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

const remedyQueue = "Accept a write as soon as it is stored, with or without a network. A client that stays strictly online should claim client.level: retry-safe."

// expect: a scenario's own expectations. If the steps broke off or the history
// is in doubt, the story that they are about was not told.
func expect(t *trial) {
	patterns := slices.Sorted(maps.Keys(t.h.Expect))
	// A write that blocks ends the steps, so a later one that should be queued is never made.
	queues := slices.ContainsFunc(patterns, func(pattern string) bool { return t.h.Expect[pattern].Queued })
	for _, w := range t.writes {
		if queues && w.Blocked {
			t.violate(w, seen(w.Made).timed(), remedyQueue, "write %s was not accepted while the network was down", w.Name)
			continue
		}
		for _, pattern := range patterns {
			if scenarios.Matches(pattern, w.Name) {
				expectOf(t, w, t.h.Expect[pattern])
			}
		}
	}
}

func expectOf(t *trial, w *write, want scenarios.Expectation) {
	const remedy = "Compare the timeline with what the scenario expects."
	switch shown := t.ending(w); {
	case w.Refusal != "" && (want.Queued || len(w.attempts) == 0 && want.Applied != nil && *want.Applied > 0):
		t.violate(w, seen(w.Answered), remedyQueue, "write %s was refused: %s", w.Name, clip(w.Refusal))
	case !t.finished() || len(t.h.Stalls) > 0 || len(t.Doubts) > 0 || w.InDoubt:
	case want.Applied != nil && *want.Applied == 0 && w.applied() && t.missedRejection(w):
		t.Doubts = append(t.Doubts, "the rejection of write "+w.Name+" may not have reached the client, whose retry was then accepted")
	case want.Applied != nil && w.credited() != *want.Applied:
		t.violate(w, t.atEnd().timed(), remedy, "write %s should take effect %s, and did so %s", w.Name, times(*want.Applied), times(w.credited()))
	case want.Status == "" || shown == "" || shown == want.Status:
	case want.Status != scenarios.Unsent || shown != scenarios.Pending && shown != scenarios.Attention:
		t.violate(w, t.atEnd().timed(), remedy, "write %s should be shown as %s, and is shown as %s", w.Name, want.Status, shown)
	}
}

// missedRejection reports whether w was rejected, and was within its rights to try again.
func (t *trial) missedRejection(w *write) bool {
	return w.find((*attempt).refused) != nil && !slices.ContainsFunc(t.Violations, func(v Violation) bool { return v.Write == w.Name })
}

// credited is w's share of the effects, or one if it was folded into a later write.
func (w *write) credited() int {
	if !w.applied() && w.tookEffect() {
		return 1
	}
	return w.share()
}
