package rules

import (
	"fmt"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

const remedyGiveUp = "Give up only on a rejection. Retry a broken connection, an unreadable reply, 408, 425, 429, 5xx and an in-flight 409 with the same key."

// drains: when faults stop, every write that was not rejected takes effect and
// stops being pending, unprompted.
func drains(t *trial) {
	const slowClient = " If the client is only slower than it was advised to be, declare client.timing in deadzone.yaml."
	for _, w := range t.writes {
		switch shown := t.ending(w); {
		case shown == "" || !w.owed():
		case shown == scenarios.Pending && w.tookEffect():
			t.violate(w, t.atEnd(), t.toWake(w)+slowClient,
				"write %s took effect, but is still pending%s", w.Name, sinceLast(w))
		case shown == scenarios.Pending:
			t.violate(w, t.atEnd(), t.toWake(w)+slowClient,
				"write %s is still pending, and never took effect%s", w.Name, sinceLast(w))
		case shown == scenarios.Attention && !w.tookEffect():
			// Slowness may have used up a client's few tries, but not if the faults alone did.
			const mostRetrySafeFailures = 2
			when := t.atEnd()
			when.isTimed = len(w.attempts) <= mostRetrySafeFailures || w.find(func(a *attempt) bool { return a.Fault == nil }) != nil
			t.violate(w, when, remedyGiveUp,
				"the client gave up on write %s, which was never rejected%s", w.Name, sinceLast(w))
		case !w.tookEffect():
			t.violate(w, t.atEnd(), "Keep a write until the server acknowledges it.", "write %s never took effect", w.Name)
		}
	}
}

// toWake is the likeliest remedy for a write that is stuck, going by what last befell it.
func (t *trial) toWake(w *write) string {
	last, since := w.lastAttempt(), w.Made
	if last != nil {
		since = last.Received
	}
	switch {
	case t.happened(since, t.h.Finished, history.ClockSet):
		return "Time a retry with a timer, and never wait for a stored date longer than the delay that was chosen."
	case t.happened(since, t.h.Finished, history.Killed):
		return "At launch, clear whatever says that a write is being sent or waited for, and drain as soon as there is a network."
	case last == nil:
		return "Drain after every write, look at the queue again when a drain ends, and set a timer after every failure."
	case last.unauthorized():
		return "After a 401, ask for a token until one comes, and then go on with the queue."
	case last.Reply == nil || !last.Reply.Whole:
		return "Give every attempt a deadline that covers the whole reply, and set a timer after every failure."
	case last.Reply.Header.Get("Retry-After") != "":
		return "Set a timer after every failure, for the usual delay if Retry-After cannot be read."
	}
	return "Set a timer after every failure, and take a write off the queue when its receipt arrives."
}

func sinceLast(w *write) string {
	switch last := w.lastAttempt(); {
	case last == nil:
		return "; no attempt of it arrived"
	case last.Reply == nil:
		return fmt.Sprintf("; attempt %d, its last, got no reply", last.number)
	case !last.Reply.Whole:
		return fmt.Sprintf("; attempt %d, its last, got part of a %d", last.number, last.Reply.Status)
	default:
		return fmt.Sprintf("; attempt %d, its last, got a %d", last.number, last.Reply.Status)
	}
}
