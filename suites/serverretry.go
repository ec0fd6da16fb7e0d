package suites

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

const (
	// lockGrace is how far a lock may overrun lock_ms, for a sweeper or a busy machine.
	lockGrace = 500 * time.Millisecond
	// leastForErrors is how long errors are retried, however short the lock.
	leastForErrors = 3 * time.Second
	// quickTries come before any long wait, since an original in flight usually ends within them.
	quickTries = 3
)

// pursue retries w, each try an attempt of its own, until its reply is final or
// its key has stayed locked too long.
//
// A 409 to a write that may fairly be refused can mean either "in use" or "no".
// Only the end of the lock tells, so that wait is left until atEnd, when it is
// made once for all such writes.
func (r *serverRun) pursue(w *history.Write, s scenarios.Send, atEnd bool) error {
	began := r.suite.starvation.mark(time.Now())
	for try, pause := 0, 2*time.Millisecond; ; try, pause = try+1, min(2*pause, 250*time.Millisecond) {
		attempts := r.attempts(w)
		// Once one key is stuck, waiting out each of the others would show nothing new.
		if len(attempts) == 0 || read(r.world, func() bool { return w.Stuck || r.stuck && try > 0 }) {
			return nil
		}
		last := attempts[len(attempts)-1]
		refusable := rules.Locked(last.Server) && r.mayBeRefused(w, attempts)
		if !rules.Retryable(last.Server) || refusable && (!atEnd || w.Route == scenarios.VersionedRoute || w.Route == scenarios.NaturalRoute) {
			return nil
		}

		left := r.timeLeft(attempts, began)
		// The last try must have begun after the time was up, or a slow reply could pass for a long lock.
		switch overdue := left+time.Since(last.Received) <= 0; {
		case overdue && refusable:
			return nil
		case overdue && (try >= quickTries || last.Server == nil && try > 0):
			return r.giveUp(w, last)
		case try < quickTries:
		case refusable:
			pause = max(0, left)
		case last.Server != nil:
			pause = max(pause, min(dialect.RetryAfter(last.Server.Header, last.Server.At), left))
		}
		if err := cmp.Or(r.sleep(pause), r.serverFailure()); err != nil {
			return err
		}
		if _, err := r.attempt(r.ctx, w, scenarios.Send{As: s.As, Via: s.Via}, nil); err != nil {
			return err
		}
	}
}

func (r *serverRun) giveUp(w *history.Write, last history.Attempt) error {
	if last.Broken == unreachable {
		return fmt.Errorf("the %s stopped accepting connections", cmp.Or(last.Via, scenarios.TheServer))
	}
	r.record(func(*history.History) { w.Stuck, r.stuck = true, true })
	return nil
}

func (r *serverRun) mayBeRefused(w *history.Write, attempts []history.Attempt) bool {
	if w.Route == scenarios.NaturalRoute {
		return true
	}
	contested := w.Route == scenarios.VersionedRoute || read(r.world, func() bool { return r.keyHolders[string(w.User)+w.Key] > 1 })
	return contested && !slices.ContainsFunc(attempts, func(a history.Attempt) bool { return a.Saved() })
}

// timeLeft is how much longer a write's attempts may go without a final reply.
func (r *serverRun) timeLeft(attempts []history.Attempt, began mark) time.Duration {
	lock := r.cfg.Server.Timing.Lock() + lockGrace
	if rules.Locked(attempts[len(attempts)-1].Server) {
		return r.suite.starvation.remaining(mark{r.lockedSince(attempts), began.lost}, lock)
	}
	return r.suite.starvation.remaining(began, max(lock, leastForErrors))
}

// lockedSince is the latest moment from which the server may be timing the lock
// that the attempts keep meeting: its last launch if it was killed under one of
// them, and otherwise the first reply that showed the lock. An attempt that was
// hung up on says nothing, since the server may have got to it much later.
func (r *serverRun) lockedSince(attempts []history.Attempt) (since time.Time) {
	var cut history.Attempt
	for _, a := range slices.Backward(attempts) {
		if !rules.Locked(a.Server) {
			cut = a
			break
		}
		since = a.Ended
	}
	return read(r.world, func() time.Time {
		for _, e := range slices.Backward(r.h.Events) {
			if e.Kind == history.Launched && cut.ID != 0 && cut.Server == nil && e.At.After(cut.Ended) {
				return e.At
			}
		}
		return since
	})
}
