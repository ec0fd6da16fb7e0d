package rules

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// final: a rejected write is not sent again unless the user asks.
func final(t *trial) {
	const remedy = "Treat a 4xx other than 401, 408, 425, 429 and an in-flight 409 as final: store that, stop retrying, and show the write as needing attention."
	for _, w := range t.writes {
		if len(w.twins) > 1 {
			continue
		}
		var rejection *attempt
		for _, a := range w.attempts {
			if rejection != nil {
				// Once the client has shown the rejection, neither a kill nor a slow machine excuses it.
				admitted := slices.ContainsFunc(t.looks, func(l look) bool {
					return l.shows(w) == scenarios.Attention && !l.Asked.Before(rejection.Reply.At) && l.Answered.Before(a.Received)
				})
				if admitted || t.heard(rejection.Attempt, a.Received) {
					when := by(a)
					when.isTimed = !admitted
					t.violate(w, when, remedy, "write %s was sent again after it was rejected with %d", w.Name, rejection.Reply.Status)
					break
				}
			}
			if a.rejects() {
				rejection = a
			}
		}
	}
}
