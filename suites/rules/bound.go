package rules

import (
	"fmt"
	"slices"
)

// bound: a used key with different content gets a 4xx, not the old success,
// and the original stands.
func bound(t *trial) {
	const remedy = "Store a fingerprint of the operation and its content with the key, and refuse a request whose fingerprint differs."
	for _, w := range t.writes {
		rivals := t.rivals(w)
		if len(rivals) == 0 {
			continue
		}
		saved := w.firstSaved()
		i := slices.IndexFunc(rivals, func(rival *write) bool {
			first := rival.firstSaved()
			return first != nil && (saved == nil || first.Server.At.Before(saved.Server.At))
		})
		if i < 0 {
			if saved != nil && !w.applied() && slices.ContainsFunc(rivals, (*write).applied) && t.finished() {
				t.violate(w, by(saved), remedy, "write %s was acknowledged first, but what stands under its key is other content", w.Name)
			} else if saved == nil && t.ended(w) && !w.Stuck && w == t.byKey[w.Key][0] {
				t.Doubts = append(t.Doubts, fmt.Sprintf("the server refused write %s and every other write under its key", w.Name))
			}
			continue
		}
		switch original := rivals[i]; {
		case w.Route != original.Route:
			// Treating it as new is fair, but then it has an effect of its own.
			if saved != nil && t.finished() && w.counted && w.occurrences <= t.dueToTwins(w) {
				t.violate(w, by(saved), remedy, "write %s used %s's key for another operation, and got a %d though nothing was done", w.Name, original.Name, saved.Server.Status)
			} else if saved == nil && w.counted && w.occurrences > t.dueToTwins(w) && t.ended(w) {
				t.violate(w, by(w.lastAttempt()), remedy, "write %s used %s's key for another operation and was refused, but one of the two took effect again", w.Name, original.Name)
			} else if saved != nil && !w.counted {
				t.cannotObserve()
			}
		case w.Tracer == original.Tracer:
		case saved != nil && w.counted && w.applied():
			t.violate(w, by(saved), remedy, "write %s used %s's key with other content, and was applied", w.Name, original.Name)
		case saved != nil:
			t.violate(w, by(saved), remedy, "write %s used %s's key with other content, and got a %d where it should be refused", w.Name, original.Name, saved.Server.Status)
		case w.counted && w.applied():
			t.violate(w, t.lastLanding(w), remedy, "write %s used %s's key with other content and was refused, but it took effect", w.Name, original.Name)
		case w.Stuck && !Locked(w.lastAttempt().Server):
			t.violate(w, by(w.lastAttempt()), remedy, "write %s used %s's key with other content, and got %s where it should be refused with a 4xx", w.Name, original.Name, statusOf(w.lastAttempt()))
		}
	}
}

// dueToTwins is how often w's tracer shows for the other writes that carry it.
func (t *trial) dueToTwins(w *write) (occurrences int) {
	for _, twin := range w.twins {
		if twin != w && twin.promised() {
			occurrences += t.perEffect(twin)
		}
	}
	return occurrences
}
