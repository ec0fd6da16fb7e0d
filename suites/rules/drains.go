package rules

import (
	"fmt"

	"github.com/deadzone/deadzone/scenarios"
)

// drains: when faults stop, every write that was not rejected takes effect and
// stops being pending, unprompted.
func drains(t *trial) {
	const slowClient = " If the client is only slower than it was advised to be, declare client.timing in deadzone.yaml."
	for _, w := range t.writes {
		switch shown := t.ending(w); {
		case shown == "" || !t.owed(w):
		case shown == scenarios.Pending && t.tookEffect(w):
			t.violate(w, t.atEnd(), "Give every attempt a deadline that covers the whole reply, and retry until a receipt arrives."+slowClient,
				"write %s took effect, but is still pending%s", w.Name, sinceLast(w))
		case shown == scenarios.Pending:
			t.violate(w, t.atEnd(), "Drain at launch and after every write, give each attempt a deadline, and set a timer after every failure."+slowClient,
				"write %s is still pending, and never took effect%s", w.Name, sinceLast(w))
		case shown == scenarios.Attention && !t.tookEffect(w):
			t.violate(w, t.atEnd().timed(), "Give up only on a rejection. Retry a broken connection, 408, 425, 429, 5xx and an in-flight 409 with the same key.",
				"the client gave up on write %s, which was never rejected%s", w.Name, sinceLast(w))
		case !t.tookEffect(w):
			t.violate(w, t.atEnd(), "Keep a write until the server acknowledges it.", "write %s never took effect", w.Name)
		}
	}
}

func sinceLast(w *write) string {
	switch last := w.lastAttempt(); {
	case last == nil:
		return "; it was never sent"
	case last.Reply == nil:
		return fmt.Sprintf("; attempt %d, its last, got no reply", last.number)
	case !last.Reply.Whole:
		return fmt.Sprintf("; attempt %d, its last, got part of a %d", last.number, last.Reply.Status)
	default:
		return fmt.Sprintf("; attempt %d, its last, got a %d", last.number, last.Reply.Status)
	}
}
