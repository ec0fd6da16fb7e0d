package rules

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// scoped: users do not share keys; a user keeps theirs when the token changes.
func scoped(t *trial) {
	const remedy = "Make the user's id, not the token, part of the key's identity."
	for _, w := range t.writes {
		if a := w.find(func(a *attempt) bool { return a.As == scenarios.Rotated }); a != nil && a.number > 1 {
			if original := t.original(w); w.counted && w.effects > len(w.twins) {
				t.violate(w, by(a), remedy, "write %s was applied again when its user retried it under a new token", w.Name)
			} else if original != nil && t.departure(w, original, a) != "" {
				t.violate(w, by(a), remedy, "under a new token, the retry of write %s %s", w.Name, t.departure(w, original, a))
			}
		}
		others := t.sharingKey(w)
		i := slices.IndexFunc(others, func(other *write) bool { return other.User != w.User && other.Made.Before(w.Made) })
		if i < 0 || !t.ended(w) {
			continue
		}
		switch owner, saved := others[i], w.firstSaved(); {
		case saved == nil && slices.ContainsFunc(t.rivals(w), (*write).promised):
			// Its own user had used the key, which is for bound to judge.
		case saved == nil:
			t.violate(w, by(w.lastAttempt()), remedy, "%s's write %s was refused with %s, because %s had used the same key", w.User, w.Name, statusOf(w.lastAttempt()), owner.User)
		case !w.counted:
			t.cannotObserve()
		case !w.applied():
			t.violate(w, by(saved), remedy, "%s's write %s was answered as if it were %s's write %s, which has the same key", w.User, w.Name, owner.User, owner.Name)
		case owner.firstSaved() != nil && owner.counted && !owner.applied():
			t.violate(owner, by(saved), remedy, "%s's write %s replaced %s's write %s, which has the same key", w.User, w.Name, owner.User, owner.Name)
		}
	}
}
