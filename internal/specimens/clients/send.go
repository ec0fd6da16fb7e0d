package clients

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
)

// send makes one attempt, and stores what came of it.
func (c *client) send(ctx context.Context, r *record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		delete(c.sending, r.ID)
		signal(c.tried)
	}()
	// A switch of user, an undo or a kill may have come since the dispatch.
	if ctx.Err() != nil || r.State != pending || r.User != c.user && !c.has(sendsAsAnyone) {
		signal(c.wakeUp)
		return
	}
	if r.Attempts == 0 && !c.has(noRebase) {
		c.rebase(r)
	}
	r.Attempts++
	r.Busy = true
	before := *r
	if c.has(dequeuesFirst) {
		before.State = gone
	}
	c.store.put(before)

	known, token := c.store.records, c.token
	answer := c.post(ctx, before)
	if answer.meaning == saved && c.has(extraAttempts) {
		c.post(ctx, before)
	}
	if ctx.Err() != nil {
		return
	}
	// Another instance may have finished it meanwhile.
	if c.store.catchUp(); r.State == pending || c.has(dequeuesFirst) {
		c.conclude(r, answer)
	}
	if answer.meaning == unauthorized && !c.has(loopsOn401) {
		c.refresh(ctx, token)
	}
	if answer.meaning != saved || !c.has(lostWakeUp) || slices.ContainsFunc(known, func(r *record) bool { return r.State == pending }) {
		signal(c.wakeUp)
	}
}

// rebase moves a write's version past those that this client made itself.
func (c *client) rebase(r *record) {
	follows := func(own *record) bool {
		return own.Entity == r.Entity && (own.Made == *r.Version+1 || own.Made > *r.Version && c.has(rebasesBlindly))
	}
	for r.Version != nil && slices.ContainsFunc(c.store.records, follows) {
		r.Version = new(*r.Version + 1)
	}
	// Those that came after somebody else's cannot be skipped, so they are named.
	for _, own := range c.store.records {
		if r.Version != nil && own.Entity == r.Entity && own.Made > *r.Version {
			r.OwnVersions = append(r.OwnVersions, own.Made)
		}
	}
}

func (c *client) conclude(r *record, a answer) {
	r.Busy, r.State = false, pending
	switch m := a.meaning; {
	case m == saved && c.has(acksByPosition):
		queue := c.store.in(pending)
		if newest := queue[len(queue)-1]; newest != r {
			c.store.drop(newest)
		}
		r.State = gone
	case m == saved:
		r.State, r.Made, c.lastReceipt = gone, a.Version, a.Receipt
	case m == rejected && c.has(dropsRejection), m == conflicted && c.has(dropsConflict), m == unauthorized && c.has(dropsOn401):
		r.State = gone
	case m == rejected, m == conflicted, m == unauthorized && c.has(recoveryFailsOn401) && r.Attempts > 1 && !c.failedHere[r.ID]:
		r.State, r.Conflicts = attention, a.conflicts(r.Label, c.has(hidesOwnValue))
	case m == retry && (c.has(neverRetries) || c.has(givesUp) && r.Attempts == 5):
		r.State = attention
	default:
		if c.has(newKeyPerAttempt) || c.has(newKeyAfter5xx) && a.status >= http.StatusInternalServerError || c.has(newKeyAfterNetworkError) && a.status == 0 {
			r.Key = rand.Text()
		}
		if c.has(newKeyAfterLossThen5xx) && r.Unanswered && a.status >= http.StatusInternalServerError {
			r.Key = rand.Text()
		}
		r.Unanswered = a.status == 0
		r.Delay = max(c.backoff(r.Attempts), a.retryAfter)
		r.Due, c.failedHere[r.ID] = c.wallClock().Add(r.Delay), true
	}
	c.store.put(*r)
}

// refresh pauses the queue until a dead token is replaced.
func (c *client) refresh(ctx context.Context, dead string) {
	if (c.paused || c.token != dead) && !c.has(everyoneRefreshes) {
		return
	}
	c.paused = true
	if c.has(pauseSurvives) {
		must(0, os.WriteFile(c.pauseFile(), nil, 0o600))
	}
	user := c.user
	token := c.fetchToken(ctx, user)
	for failures := 1; token == "" && ctx.Err() == nil; failures++ {
		if c.has(staysPaused) || c.has(offlineEndsRefresh) && !c.online {
			return
		} else if c.has(clearsOnFailedRefresh) {
			c.store.drop(c.store.in(pending)...)
		}
		if c.sleep(ctx, c.backoff(failures)) {
			token = c.fetchToken(ctx, user)
		}
	}
	if c.paused = false; user == c.user {
		c.token = token
	}
	if c.has(pauseSurvives) && ctx.Err() == nil {
		os.Remove(c.pauseFile())
	}
	if c.has(newKeyAfterRefresh) && ctx.Err() == nil {
		c.rekey(c.store.in(pending)...)
	}
}

func (c *client) pauseFile() string { return filepath.Join(c.start.Dir, "paused") }

// sendNow is the whole of a client that stays online, as a payment should.
func (c *client) sendNow(ctx context.Context, r record) error {
	const mostAttempts = 3
	for r.Attempts = 1; ; r.Attempts++ {
		switch a := c.post(ctx, r); {
		case a.meaning == saved:
			return nil
		case a.meaning != retry:
			return errors.New("the server rejected it")
		case r.Attempts == mostAttempts || !c.sleep(ctx, max(c.backoff(r.Attempts), a.retryAfter)):
			return errors.New("the server could not be reached")
		}
	}
}
