package rules

import (
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
)

const remedyContentKey = "Tell writes apart by a key that is random for each, never by their content."

// noLoss: an accepted write takes effect or stays visible, and two intents
// with equal content both take effect.
func noLoss(t *trial) {
	if !t.finished() {
		return
	}
	for _, w := range t.writes {
		if !w.counted {
			t.cannotObserve()
		}
		if t.h.Subject == scenarios.Server {
			lostByServer(t, w)
		} else if w.promised() && t.ending(w) == scenarios.Sent && !w.tookEffect() {
			lostByClient(t, w)
		}
	}
}

func lostByClient(t *trial, w *write) {
	const lost = "write %s was accepted and is shown as sent, but it never took effect"
	switch last := w.lastAttempt(); {
	case len(w.twins) > 1 && w.effects > 0:
		t.violate(w, t.atEnd(), remedyContentKey, "%d writes with equal content were accepted, and took effect only %s", len(w.twins), times(w.effects))
	case last == nil:
		t.violate(w, t.atEnd(), "Store a write durably before saying that it is accepted, and keep it until the server acknowledges it.", lost+": it was never sent", w.Name)
	case w.firstSaved() != nil:
		t.violate(w, t.atEnd(), "The server acknowledged it, so look there: at what it commits, and at whether the effects probe lists everything.", lost, w.Name)
	case last.refused():
		t.violate(w, t.atEnd(), "Keep a rejected write, and show it as needing attention.", lost+": it was dropped after a %d", w.Name, last.Reply.Status)
	case last.unauthorized():
		t.violate(w, t.atEnd(), "Keep the queue through a 401, and through any failure to get a new token.", lost+": it was dropped after a 401", w.Name)
	case last.Reply != nil && last.Reply.Meaning != dialect.Saved:
		t.violate(w, t.atEnd(), "Take a write off the queue only for a real receipt from the API, and retry anything else.",
			lost+": it was dropped after a %d that was no receipt", w.Name, last.Reply.Status)
	default:
		t.violate(w, t.atEnd(), "Keep a write in durable storage until its receipt arrives, and resend at launch whatever was in flight.",
			lost+": it was dropped after an attempt that got no reply", w.Name)
	}
}

func lostByServer(t *trial, w *write) {
	switch saved := w.firstSaved(); {
	case w.onSecondRoute():
	case saved != nil && !w.applied() && w.effects > 0:
		t.violate(w, by(saved), remedyContentKey, "%d writes with equal content were acknowledged, and took effect only %s", len(w.twins), times(w.effects))
	case saved != nil && !w.applied():
		t.violate(w, by(saved), "Commit the effect durably, together with its key, before replying. If the record is there, make the effects probe list every record, not one page.",
			"write %s was acknowledged with %d, but it never took effect", w.Name, saved.Server.Status)
	case saved == nil && !w.eldest() && !w.lockedItself() && len(t.sharingKey(w)) == 0 && w.lastAttempt() != nil && w.lastAttempt().Server != nil:
		t.violate(w, by(w.lastAttempt()), remedyContentKey, "write %s has its own key, and was refused with %d because its content equals %s's",
			w.Name, w.lastAttempt().Server.Status, w.twins[0].Name)
	}
}
