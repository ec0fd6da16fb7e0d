package suites

import (
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// A client's timeout runs from when it begins an attempt, which the wire does not
// show. A starved one can time out on a reply that looks prompt from here, and
// then seems to ignore that reply, while our own heartbeat is on time.

// replyMayBeUnheard reports whether every violation is an attempt that came late
// enough for the client to have timed out on the one before.
func replyMayBeUnheard(h *history.History, violations []rules.Violation) bool {
	return h.Subject == scenarios.Client && len(violations) > 0 && !slices.ContainsFunc(violations, func(v rules.Violation) bool {
		i := slices.IndexFunc(h.Attempts, func(a history.Attempt) bool { return a.ID == v.Attempt })
		return v.Follows == "" && (i < 0 || h.Attempts[i].Received.Sub(previousBeganAfter(h, i, v.Write)) < config.Millis(h.Terms.Timing.TimeoutMS))
	})
}

// previousBeganAfter is the earliest that the client can have begun the attempt
// before attempt i: of the named write or, if none is named, for a token.
func previousBeganAfter(h *history.History, i int, write string) time.Time {
	alike, cause := func(a history.Attempt) bool { return a.Kind == fakeserver.KindToken }, h.Attempts[i].Received
	if w := slices.IndexFunc(h.Writes, func(w *history.Write) bool { return w.Name == write }); w >= 0 {
		cause, alike = h.Writes[w].Made, func(a history.Attempt) bool {
			return slices.ContainsFunc(a.Writes, func(carried fakeserver.Write) bool { return carried.Tracer == h.Writes[w].Tracer })
		}
	}
	var arrivals []time.Time
	for _, a := range h.Attempts[:i] {
		if alike(a) {
			arrivals = append(arrivals, a.Received)
		} else if write == "" && a.Reply != nil && a.Reply.Meaning == dialect.Unauthorized && a.Reply.At.Before(cause) {
			cause = a.Reply.At
		}
	}
	if len(arrivals) > 1 {
		return arrivals[len(arrivals)-2]
	}
	return cause
}
