package clients

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	mostLanes = 8
	never     = 1000 * time.Hour
)

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// nudge tells the drain that the user or the system has changed something.
func (c *client) nudge() {
	if !c.has(polls) && (len(c.sending) == 0 || !c.has(lostWakeUp)) {
		signal(c.wakeUp)
	}
}

func (c *client) drain(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ctx.Err() == nil {
		c.store.catchUp()
		wait := never
		if c.holdsLease() && c.online && !c.paused {
			wait = c.dispatch(ctx)
		}
		switch {
		case c.has(polls):
			wait = min(wait, millis(cmp.Or(c.start.Timing.PollMS, 1000)))
		case c.has(sharesStore):
			wait = min(wait, c.lease()/8)
		}
		polled := false
		c.unlocked(func() {
			select {
			case <-c.wakeUp:
			case <-time.After(wait):
				polled = true
			case <-ctx.Done():
			}
		})
		if polled && c.has(resendsAtPoll) {
			c.requeueRejected()
		}
	}
}

func (c *client) requeueRejected() {
	for _, r := range c.store.in(attention) {
		r.State = pending
		c.store.put(*r)
	}
}

// dispatch starts every attempt that may start, and says when to look again.
func (c *client) dispatch(ctx context.Context) time.Duration {
	queue := c.store.where(func(r *record) bool { return r.State != gone && (r.User == c.user || c.has(sendsAsAnyone)) })
	if c.has(failedGoesLast) {
		slices.SortStableFunc(queue, func(a, b *record) int { return a.Attempts - b.Attempts })
	}
	if c.has(recoveredGoesLast) {
		recovered := func(r *record) bool {
			return r.State == pending && r.Attempts > 0 && !c.failedHere[r.ID] && !c.sending[r.ID]
		}
		queue = slices.Concat(slices.DeleteFunc(slices.Clone(queue), recovered), slices.DeleteFunc(queue, func(r *record) bool { return !recovered(r) }))
	}
	wait, width := never, 1
	if c.has(lanes) {
		width = mostLanes
	}
	blocked, unsent := map[string]bool{}, map[string]bool{} // by entity; by label
	for _, r := range queue {
		unsent[r.Label] = true
		orphan := !c.has(ignoresDependencies) && slices.ContainsFunc(r.After, func(label string) bool { return unsent[label] })
		switch {
		case len(c.sending) == width || r.State == attention && c.has(attentionBlocks):
			return wait
		case r.State == attention:
			blocked[r.Entity] = blocked[r.Entity] || !c.has(sendsBehindRejection)
			continue
		case blocked[r.Entity] || orphan || c.sending[r.ID]:
			blocked[r.Entity] = true
			continue
		}
		blocked[r.Entity] = true
		if left := c.untilDue(r); left > 0 {
			wait = min(wait, left)
		} else {
			c.sending[r.ID] = true
			c.running.Go(func() { c.send(ctx, r) })
		}
		if !c.has(lanes) {
			break
		}
	}
	return wait
}

func (c *client) untilDue(r *record) time.Duration {
	inherited := !c.failedHere[r.ID]
	switch left := r.Due.Sub(c.wallClock()); {
	case c.has(busyFlagSurvives) && r.Busy, c.has(timerDiesWithProcess) && inherited && r.Delay > 0:
		return never
	case c.has(doubleDrain) && inherited:
		return 0
	case left > r.Delay && !c.has(trustsWallClock):
		return 0 // the clock has gone back
	default:
		return left
	}
}

func (c *client) lease() time.Duration { return millis(cmp.Or(c.start.Timing.LeaseMS, 1000)) }

// holdsLease takes or renews the right to send, unless another instance has it.
func (c *client) holdsLease() bool {
	if !c.has(sharesStore) || c.has(doubleDrain) {
		return true
	}
	path := filepath.Join(c.start.Dir, "lease")
	var holder string
	var renewed int64
	text, _ := os.ReadFile(path) // no file, no holder
	_, _ = fmt.Sscan(string(text), &holder, &renewed)
	age := time.Since(time.Unix(0, renewed))
	switch {
	case holder == c.instance && age < c.lease()/10:
		return true
	case holder != c.instance && holder != "" && (age < c.lease() || c.has(noTakeover)):
		return false
	}
	draft := path + c.instance
	return os.WriteFile(draft, fmt.Append(nil, c.instance, " ", time.Now().UnixNano()), 0o600) == nil && os.Rename(draft, path) == nil
}

// backoff is the delay after this many failures.
func (c *client) backoff(failures int) time.Duration {
	least, most := millis(c.start.Timing.RetryMinMS), millis(c.start.Timing.RetryMaxMS)
	doubled := min(least<<min(failures-1, 20), most)
	switch {
	case c.has(hotLoop):
		return 0
	case c.has(noRetryTimer):
		return never
	case c.has(constantDelay):
		return least
	case c.has(fullJitter):
		return time.Duration(c.chance.Float64() * float64(doubled))
	case c.has(someJitter):
		return time.Duration((1 + c.chance.Float64()) / 2 * float64(doubled))
	}
	return doubled
}
