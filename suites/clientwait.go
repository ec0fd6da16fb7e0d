package suites

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

const heartbeatGrace = 50 * time.Millisecond

// await waits until check is done, and reports false if the queue gets stuck
// first. check runs after each recorded change, and again after the time that
// it returns, if that is positive.
func (r *clientRun) await(check func() (done bool, again time.Duration, err error)) (bool, error) {
	for {
		// After a freeze of the whole machine, the heartbeat needs a moment to say how much time was lost.
		left := r.untilStuck()
		if left <= 0 {
			_ = r.sleep(heartbeatGrace) // an ended context is reported below
			left = r.untilStuck()
		}
		// The check comes after that, so that it has the last word.
		done, again, err := check()
		if err = cmp.Or(err, context.Cause(r.ctx)); done || err != nil || left <= 0 && r.untilStuck() <= 0 {
			return done, err
		}
		if again > 0 {
			left = min(left, again)
		}
		if err := r.idle(left); err != nil {
			return false, err
		}
	}
}

func (r *clientRun) wait(w scenarios.Wait) error {
	if w.Until == scenarios.Quiet {
		return r.sleep(r.quietPeriod())
	}
	tally := r.tally(w)
	best, pause := 0, time.Millisecond
	came, err := r.await(func() (bool, time.Duration, error) {
		have, want, err := tally()
		if have > best {
			best = have
			r.advance()
		}
		if w.Until != scenarios.Settled || have >= want || err != nil {
			return have >= want, 0, err
		}
		// Nothing on the wire says that the client has recorded a reply, so ask.
		pause = min(2*pause, 100*time.Millisecond)
		return false, time.Nanosecond, r.restBetweenLooks(pause)
	})
	if err == nil {
		_, err = r.look()
	}
	if err != nil || came {
		return err
	}
	r.record(func(h *history.History) { h.Stalls = append(h.Stalls, history.Stall{At: r.now(), Wait: w}) })
	if w.OrBreaks == "" {
		r.missed = append(r.missed, rules.Awaited(w)+", so the steps after that did not run")
	}
	return errStalled
}

// restBetweenLooks lasts at least pause, and longer the longer the wire has been
// silent, so that a backoff of minutes does not cost thousands of looks.
func (r *clientRun) restBetweenLooks(pause time.Duration) error {
	lastActive := func() time.Time { return read(r.world, func() time.Time { return r.activity.at }) }
	since := lastActive()
	until := time.Now().Add(time.Since(since) / 4)
	err := r.sleep(pause)
	for err == nil && lastActive().Equal(since) && time.Now().Before(until) {
		err = r.idle(time.Until(until))
	}
	return err
}

// tally returns a count of how much of what a wait wants has happened.
func (r *clientRun) tally(w scenarios.Wait) func() (have, want int, err error) {
	each, writes := max(1, w.Count), r.matching(w.Write)
	switch {
	case w.Until == scenarios.Blocked:
		return func() (int, int, error) {
			return min(each, read(r.world, func() int { return r.blocked })), each, nil
		}
	case w.Until == scenarios.Settled && w.Write == fakeserver.AnyWrite:
		return func() (int, int, error) { return r.settledAmong(writes, 1) }
	case w.Until == scenarios.Settled:
		return func() (int, int, error) { return r.settledAmong(writes, len(writes)) }
	case w.Write == fakeserver.AnyWrite:
		writes = []*history.Write{{Tracer: fakeserver.AnyWrite}}
	}
	// The count runs after every change, so it never goes back over a write that is done.
	done := 0
	return func() (int, int, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for ; done < len(writes); done++ {
			if count := r.sightings[sighting{writes[done].Tracer, w.Until}]; count < each {
				return done*each + count, len(writes) * each, nil
			}
		}
		return done * each, done * each, nil
	}
}

func (r *clientRun) settledAmong(writes []*history.Write, want int) (int, int, error) {
	look, err := r.look()
	if look == nil {
		return 0, want, err
	}
	pending := map[string]bool{}
	for _, name := range look.Pending {
		pending[name] = true
	}
	return len(slices.DeleteFunc(slices.Clone(writes), func(write *history.Write) bool { return pending[write.Name] })), want, err
}

// sighting is an event on the wire that concerns a tracer, or fakeserver.AnyWrite.
type sighting struct {
	tracer string
	event  scenarios.Event
}

var onTheWire = map[scenarios.Event]func(*history.Attempt) bool{
	scenarios.Held:     func(a *history.Attempt) bool { return !a.Held.IsZero() },
	scenarios.Applied:  (*history.Attempt).Saved,
	scenarios.Answered: answered,
}

func (r *clientRun) noteSightings(before, a *history.Attempt) {
	for event, happened := range onTheWire {
		if happened(a) && !happened(before) {
			for _, carried := range a.Writes {
				r.sightings[sighting{carried.Tracer, event}]++
				r.sightings[sighting{fakeserver.AnyWrite, event}]++
			}
		}
	}
}

// answered reports whether the attempt is over as far as the client can tell.
func answered(a *history.Attempt) bool {
	return !a.Ended.IsZero() || !a.Held.IsZero() && a.Fault.Do == fakeserver.DoDeliverLate
}
