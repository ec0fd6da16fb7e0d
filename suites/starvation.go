package suites

import (
	"context"
	"sync/atomic"
	"time"
)

// starvation adds up the time in which this machine was too busy to run things
// when they were due. Waits are stretched by it, so that slowness is not taken
// for a stuck queue.
type starvation struct{ lost atomic.Int64 }

func (s *starvation) add(d time.Duration) { s.lost.Add(int64(d)) }

func (s *starvation) total() time.Duration { return time.Duration(s.lost.Load()) }

// watch keeps a heartbeat until ctx ends, and counts the beats that come late.
func (s *starvation) watch(ctx context.Context) {
	const beat, tolerated = 20 * time.Millisecond, 40 * time.Millisecond
	timer := time.NewTimer(beat)
	for {
		due := time.Now().Add(beat)
		timer.Reset(beat)
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		if late := time.Since(due); late > tolerated {
			s.add(late)
		}
	}
}

// mark is a moment from which waits are measured in time that the machine really gave.
type mark struct {
	at   time.Time
	lost time.Duration
}

func (s *starvation) mark(at time.Time) mark { return mark{at, s.total()} }

// swampedSince reports whether so much time has been lost since m that stretching the waits cannot make up for it.
func (s *starvation) swampedSince(m mark) bool {
	lost := s.total() - m.lost
	return lost > 3*time.Second && lost > time.Since(m.at)/2
}

// remaining is how much of d is left after m.
func (s *starvation) remaining(m mark, d time.Duration) time.Duration {
	return d + s.total() - m.lost - time.Since(m.at)
}
