package rules

import (
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
)

// honest: a write shown as sent has taken effect; a rejected write needs
// attention; an applied one does not.
func honest(t *trial) {
	const remedySent = "Show a write as sent only once the API has returned its receipt."
	for _, w := range t.writes {
		if early := slices.IndexFunc(t.looks, func(l look) bool { return l.shows(w) == scenarios.Sent && !t.mayHaveLanded(w, l.Answered) }); early >= 0 {
			t.violate(w, seen(t.looks[early].Answered), remedySent, "write %s was shown as sent when the server had not saved it", w.Name)
			continue
		}
		switch shown := t.ending(w); {
		case shown == scenarios.Sent && !w.tookEffect():
			t.violate(w, t.atEnd(), remedySent, "write %s is shown as sent, but it never took effect", w.Name)
		case shown == scenarios.Attention && w.applied():
			t.violate(w, t.atEnd().timed(), remedyGiveUp,
				"write %s took effect, but the user is told that it failed%s", w.Name, sinceLast(w))
		case shown == scenarios.Pending && w.rejected && w.find(func(a *attempt) bool { return a.rejects() && a.Reply.Whole }) != nil:
			t.violate(w, t.atEnd().timed(), "Record a rejection durably, and show the write as needing attention.", "write %s was rejected, but is shown as pending", w.Name)
		case shown == scenarios.Undone && w.applied():
			t.violate(w, t.atEnd(), "Withdraw a write from the queue when it is undone, and refuse the undo once it has left.", "write %s was undone, but it took effect", w.Name)
		}
	}
}

// mayHaveLanded reports whether w could have taken effect by then, going by the wire.
func (t *trial) mayHaveLanded(w *write, by time.Time) bool {
	if w.nextEdit != nil && w.nextEdit.Made.Before(by) {
		return true
	}
	return w.find(func(a *attempt) bool {
		turnedAway := a.Server != nil && (a.Server.Meaning.Final() || a.Server.Meaning == dialect.Unauthorized)
		return !a.Forwarded.IsZero() && a.Forwarded.Before(by) && (!turnedAway || w.effects > 0)
	}) != nil
}
