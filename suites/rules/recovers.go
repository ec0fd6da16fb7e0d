package rules

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// Locked reports whether a server's reply may mean that the key is in use.
// Servers word that in their own ways, so only a later try can tell.
func Locked(reply *fakeserver.Reply) bool {
	return reply != nil && (reply.Status == http.StatusConflict || reply.Status == http.StatusLocked) && reply.Meaning != dialect.Saved
}

// Retryable reports whether a server's reply, or the lack of one, calls for another try.
func Retryable(reply *fakeserver.Reply) bool {
	return reply == nil || reply.Meaning == dialect.Retry || Locked(reply)
}

// Unanswered is the Broken of an attempt that the server still held open long after lock_ms.
const Unanswered = "gave up waiting"

// Hanging is how many unanswered attempts show that a server hangs. One alone
// may have been lost in a full listen queue.
const Hanging = 2

// hung returns an attempt of w that a hanging server left unanswered.
func (t *trial) hung(w *write) *attempt {
	hung := w.find(func(a *attempt) bool { return a.Broken == Unanswered })
	if hung == nil {
		return nil
	}
	unanswered := slices.DeleteFunc(slices.Clone(t.h.Attempts), func(a history.Attempt) bool { return a.Broken != Unanswered })
	if len(unanswered) < Hanging {
		return nil
	}
	return hung
}

// recovers: no key stays in progress, or is spent by an attempt that never completed.
func recovers(t *trial) {
	const remedyLock = "Hold a key's lock in the transaction that commits it, or give the lock an expiry. If it takes longer by design, set server.timing.lock_ms."
	for _, w := range t.writes {
		switch last, hung := w.lastAttempt(), t.hung(w); {
		case hung != nil && len(w.attempts) == 1 && len(t.sharingKey(w)) == 0:
			t.Doubts = append(t.Doubts, fmt.Sprintf("the server never answered write %s", w.Name))
		case hung != nil:
			t.violate(w, by(hung), remedyLock, "attempt %d of write %s was still kept waiting long after lock_ms, %d ms, had passed", hung.number, w.Name, t.h.Terms.Lock.Milliseconds())
		case !t.ended(w):
		case w.firstSaved() == nil && !w.eldest(): // refused for its content, which no-loss judges
		case w.Stuck && !Locked(last.Server) && last.Server != nil && w.find(func(a *attempt) bool { return statusOf(a) != statusOf(last) }) == nil:
			// No attempt of it ever got far enough to hold the key.
			t.Doubts = append(t.Doubts, fmt.Sprintf("the server answered every attempt of write %s with %s; if it limits requests, lift the limit for these tests", w.Name, statusOf(last)))
		case w.Stuck:
			t.violate(w, by(last).timed(), remedyLock, "write %s still got %s after lock_ms, %d ms, had passed", w.Name, statusOf(last), t.h.Terms.Lock.Milliseconds())
		case w.firstSaved() != nil || w.Route != "" || len(t.sharingKey(w)) > 0:
		case w.find(func(a *attempt) bool { return Retryable(a.Server) }) != nil:
			t.violate(w, by(last), "Record a key only with a completed write, so that an attempt which breaks off leaves nothing behind.",
				"write %s was refused with %s, because an attempt that never completed had used up its key", w.Name, statusOf(last))
		default:
			t.Doubts = append(t.Doubts, fmt.Sprintf("the server refused write %s with %s, though nothing was wrong with it; check server.write", w.Name, statusOf(last)))
		}
	}
}

// ended reports whether the harness pursued w as far as it ever will.
func (t *trial) ended(w *write) bool {
	last := w.lastAttempt()
	if !t.finished() || last == nil {
		return false
	}
	mayBeRefused := w.Route != "" || w.firstSaved() == nil && len(t.rivals(w)) > 0
	return w.Stuck || !Retryable(last.Server) || mayBeRefused && Locked(last.Server) && last.Server.Meaning != dialect.Retry
}

func statusOf(a *attempt) string {
	if a.Server == nil {
		return "no reply"
	}
	return strconv.Itoa(a.Server.Status)
}

// sharingKey lists the other writes that have w's key.
func (t *trial) sharingKey(w *write) []*write {
	return slices.DeleteFunc(slices.Clone(t.byKey[w.Key]), func(other *write) bool { return other == w })
}

// rivals lists the other writes of w's user that have w's key.
func (t *trial) rivals(w *write) []*write {
	return slices.DeleteFunc(t.sharingKey(w), func(other *write) bool { return (other.User == scenarios.Ben) != (w.User == scenarios.Ben) })
}
