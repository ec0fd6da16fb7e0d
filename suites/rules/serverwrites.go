package rules

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// What the rules for a server know about the writes that the harness sent it.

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

// ended reports whether the harness pursued w as far as it ever will.
func (t *trial) ended(w *write) bool {
	last := w.lastAttempt()
	if !t.finished() || last == nil {
		return false
	}
	mayBeRefused := w.Route != "" || w.firstSaved() == nil && len(t.rivals(w)) > 0
	return w.Stuck || !Retryable(last.Server) || mayBeRefused && Locked(last.Server) && last.Server.Meaning != dialect.Retry
}

// lockedItself reports whether w is stuck after an attempt of its own broke off,
// which is for recovers to judge, whatever other write it resembles.
func (w *write) lockedItself() bool {
	return w.Stuck && w.find(func(a *attempt) bool { return a.Server == nil }) != nil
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
