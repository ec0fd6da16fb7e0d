package rules

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

const remedyScope = "Make the user's id, not the token, part of the key's identity."

// scoped: users do not share keys; a user keeps theirs when the token changes.
func scoped(t *trial) {
	for _, w := range t.writes {
		keptAcrossTokens(t, w)
		others := t.sharingKey(w)
		i := slices.IndexFunc(others, func(other *write) bool { return other.User != w.User && other.Made.Before(w.Made) })
		if i < 0 || !t.ended(w) {
			continue
		}
		switch owner, saved := others[i], w.firstSaved(); {
		case slices.ContainsFunc(t.rivals(w), func(rival *write) bool { return rival.promised() && (saved == nil || rival.Made.Before(w.Made)) }):
			// Its own user had used the key, which is for bound to judge.
		case saved == nil && w.lockedItself():
		case saved == nil:
			t.violate(w, by(w.lastAttempt()), remedyScope, "%s's write %s was refused with %s, because %s had used the same key", w.User, w.Name, statusOf(w.lastAttempt()), owner.User)
		case !w.counted:
			t.cannotObserve()
		case !w.applied():
			t.violate(w, by(saved), remedyScope, "%s's write %s was answered as if it were %s's write %s, which has the same key", w.User, w.Name, owner.User, owner.Name)
		case owner.firstSaved() != nil && owner.counted && !owner.applied():
			t.violate(owner, by(saved), remedyScope, "%s's write %s replaced %s's write %s, which has the same key", w.User, w.Name, owner.User, owner.Name)
		}
	}
}

// keptAcrossTokens blames a new token only where nothing else can have lost the
// key. The rest is for once and replay to judge.
func keptAcrossTokens(t *trial, w *write) {
	isRotated := func(a *attempt) bool { return a.As == scenarios.Rotated }
	retry, original := w.find(isRotated), t.original(w)
	if retry == nil || original == nil || isRotated(original) {
		return
	}
	mayHaveForgotten := func(a *attempt) bool {
		return (a.Via == scenarios.Replica) != (original.Via == scenarios.Replica) || slices.ContainsFunc(t.h.Events, func(e history.Event) bool {
			return e.Kind == history.Killed && e.At.After(w.Made) && e.At.Before(a.Received)
		})
	}
	departsAnyway := func(a *attempt) bool {
		return !isRotated(a) && !mayHaveForgotten(a) && t.departure(w, original, a) != ""
	}
	if mayHaveForgotten(retry) || w.find(departsAnyway) != nil {
		return
	}
	how := t.departure(w, original, retry)
	onlySuspect := len(w.twins) == 1 && w.find(func(a *attempt) bool { return a != original && (!isRotated(a) || mayHaveForgotten(a)) }) == nil
	if w.counted && w.effects > len(w.twins) && (how != "" || onlySuspect) {
		t.violate(w, by(retry), remedyScope, "write %s was applied again when its user retried it under a new token", w.Name)
	} else if how != "" {
		t.violate(w, by(retry), remedyScope, "under a new token, the retry of write %s %s", w.Name, how)
	}
}
