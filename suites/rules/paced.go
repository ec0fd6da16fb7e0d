package rules

import (
	"net/http"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/suites/history"
)

const (
	// timerSlack forgives timers that round down, and clocks read at slightly different moments.
	timerSlack = 25 * time.Millisecond
	// longRun is how many retries it takes for their median gap to mean something.
	longRun = 10
)

// paced: retries wait out a Retry-After, and a long run of them is no hot loop.
func paced(t *trial) {
	for _, w := range t.writes {
		if len(w.twins) == 1 {
			waitsOutRetryAfter(t, w)
			backsOff(t, w)
		}
	}
}

func waitsOutRetryAfter(t *trial, w *write) {
	for i, a := range w.attempts[:max(0, len(w.attempts)-1)] {
		next := w.attempts[i+1]
		if !t.heard(a.Attempt, next.Received) || a.Reply.Meaning != dialect.Retry || t.happened(a.Received, next.Received, history.ClockSet) || t.clockIsOff(a.Received) {
			continue
		}
		asked, waited := dialect.RetryAfter(a.Reply.Header, a.Reply.At), next.Received.Sub(a.Reply.At)
		early := asked - timerSlack - waited - t.skipped(a.Received, next.Received)
		switch _, notDate := http.ParseTime(a.Reply.Header.Get("Retry-After")); {
		case early <= 0:
		case notDate == nil && early <= t.skipped(time.Time{}, a.Received):
			t.cannotObserve() // by the page's clock, that date had come
		default:
			t.violate(w, by(next).timed(), "Read Retry-After, as seconds or as an HTTP date, and wait at least that long.",
				"write %s was retried after %s, though Retry-After asked for %s", w.Name, waited.Round(time.Millisecond), asked.Round(time.Millisecond))
			return
		}
	}
}

// skipped is how much longer the time between from and to was by a page's clock.
func (t *trial) skipped(from, to time.Time) (total time.Duration) {
	for _, skip := range t.h.Skips {
		if skip.At.After(from) && !skip.At.After(to) {
			total += skip.By
		}
	}
	return total
}

// clockIsOff reports whether the client's clock was set away from the true time, which misleads it about a date.
func (t *trial) clockIsOff(at time.Time) bool {
	off := false
	for _, e := range t.h.Events {
		if e.Kind == history.ClockSet && e.At.Before(at) {
			off = e.Detail != time.Duration(0).String()
		}
	}
	return off
}

func backsOff(t *trial, w *write) {
	var gaps []time.Duration
	least, resent := time.Duration(t.h.Terms.Timing.RetryMinMS)*time.Millisecond, false
	for i, a := range w.attempts[:max(0, len(w.attempts)-1)] {
		next := w.attempts[i+1]
		// After a silent drop the HTTP stack resends at once, which the client cannot help. And
		// attempts that it had already given up on may reach a starved harness all together.
		failed := a.Reply == nil && a.Fault != nil || a.Reply != nil && a.Reply.Whole && a.Reply.Meaning == dialect.Retry
		if failed && (a.Fault == nil || !a.Fault.Silent) && !t.happened(a.Received, next.Received, history.Killed, history.Link) {
			since := a.Received
			if a.Reply != nil && a.Reply.At.Before(next.Received) {
				since = a.Reply.At
			}
			// Browsers resend after a 408 as well. Only every other gap is excused, so that a hot loop still shows.
			gap := next.Received.Sub(since) + t.skipped(a.Received, next.Received)
			if resent = !resent && gap < least/2 && a.Reply != nil && a.Reply.Status == http.StatusRequestTimeout; !resent {
				gaps = append(gaps, gap)
			}
		}
	}
	if len(gaps) < longRun {
		return
	}
	slices.Sort(gaps)
	t.Marginal = t.Marginal || gaps[len(gaps)/4] < least/2
	if median := gaps[len(gaps)/2]; median < least/2 {
		t.violate(w, by(w.attempts[longRun]), "Wait between attempts, longer after each failure, with jitter.",
			"write %s was retried %d times with a median gap of %s, though retry_min_ms is %d", w.Name, len(gaps), median.Round(100*time.Microsecond), least.Milliseconds())
	}
}
