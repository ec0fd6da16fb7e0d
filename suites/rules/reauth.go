package rules

import (
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// deadTokenTries is how often a write may meet a 401 under one token, beyond
// once for each refresh that failed and each launch.
const deadTokenTries = 3

// reauth: a 401 pauses the queue; the client does not hammer with a dead
// token, or undo its own refresh.
func reauth(t *trial) {
	allowed := deadTokenTries
	for _, e := range t.h.Events {
		if e.Kind == history.Launched || e.Kind == history.Link {
			allowed++
		}
	}
	fetched := map[fakeserver.Token]*history.Attempt{}
	for i := range t.h.Attempts {
		if a := &t.h.Attempts[i]; a.Kind == fakeserver.KindToken && a.Token != nil && a.Reply != nil && a.Reply.Whole && a.Reply.Meaning == dialect.Saved {
			fetched[*a.Token] = a
		} else if a.Kind == fakeserver.KindToken {
			allowed++
		}
	}
	for _, w := range t.writes {
		hammers(t, w, allowed*len(w.twins))
	}
	undoesRefresh(t, fetched)
}

func (a *attempt) unauthorized() bool {
	return a.Reply != nil && a.Reply.Meaning == dialect.Unauthorized
}

func hammers(t *trial, w *write, allowed int) {
	const remedy = "On a 401, keep the write and pause the queue, fetch one new token, and go on with it."
	tries := map[fakeserver.Token]int{}
	for _, a := range w.attempts {
		if a.Token == nil || !a.unauthorized() || !a.Reply.Whole {
			continue
		}
		if tries[*a.Token]++; tries[*a.Token] > allowed {
			t.violate(w, by(a).timed(), remedy, "write %s was sent %d times with a token that had already earned a 401", w.Name, allowed)
			return
		}
	}
	last, shown := w.lastAttempt(), t.ending(w)
	if last != nil && last.Token != nil && last.unauthorized() && w.owed() && (shown == scenarios.Attention || shown == scenarios.Sent && !w.tookEffect()) {
		t.violate(w, by(last), remedy, "write %s was given up after a 401", w.Name)
	}
}

func undoesRefresh(t *trial, fetched map[fakeserver.Token]*history.Attempt) {
	for i := range t.h.Attempts {
		a := &t.h.Attempts[i]
		for _, revoked := range a.Revoked {
			if earlier := fetched[revoked]; earlier != nil && t.heard(earlier, laterOf(a.Ended, earlier.Ended)) {
				t.violate(nil, moment{attempt: a.ID}.timed(), "Refresh once for all the requests that a token's death failed, and ignore a 401 for a token that is already replaced.",
					"the client refreshed again, and so revoked the token that it had just been given")
				return
			}
		}
	}
}

func laterOf(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
