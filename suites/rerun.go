package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// mostReruns bounds how often a starved scenario is run again.
const mostReruns = 2

var errSwamped = errors.New("the machine was too busy for a verdict; try a smaller --parallel")

// rerunTurn lets only a few reruns go at once, since it was a crowd that starved
// them. It returns the end of the turn.
func (s *Suite) rerunTurn(ctx context.Context) (done func()) {
	select {
	case s.reruns <- struct{}{}:
		return func() { <-s.reruns }
	case <-ctx.Done():
		return func() {}
	}
}

// abandonIfSwamped ends a run that the machine cannot keep up with. Left to go
// on, its timeouts and retries would only add to the load.
func (w *world) abandonIfSwamped(began mark) {
	for w.sleep(time.Second) == nil {
		if w.suite.starvation.swampedSince(began) {
			w.abort(errSwamped)
		}
	}
}

// restsOnTime reports whether a violation is only that something did not happen soon enough.
func restsOnTime(h *history.History, v rules.Violation) bool {
	return v.Timed || v.Rule == scenarios.Drains || v.Rule == scenarios.Isolated || v.Rule == scenarios.Recovers ||
		slices.ContainsFunc(h.Writes, func(w *history.Write) bool {
			return w.Name == v.Write && (w.Blocked && v.Rule == scenarios.Expect || w.Stuck && v.Rule != scenarios.Once)
		})
}

// starvationIn looks for signs that the machine was too slow for the scenario's timing.
func starvationIn(h *history.History, lost time.Duration) string {
	timeout := config.Millis(h.Terms.Timing.TimeoutMS)
	if lost > max(timeout/2, 100*time.Millisecond) {
		return fmt.Sprintf("the machine was too busy to run deadzone for %s", lost.Round(time.Millisecond))
	}
	for _, a := range h.Attempts {
		lingers := a.Fault != nil && (a.Fault.For > 0 || !a.Held.IsZero())
		if timeout > 0 && a.Kind != fakeserver.KindOther && a.Reply != nil && !lingers && a.Reply.At.Sub(a.Received) > timeout*3/4 {
			return fmt.Sprintf("a reply took %s, too near the client's timeout", a.Reply.At.Sub(a.Received).Round(time.Millisecond))
		}
	}
	return cmp.Or(lateFault(h), slowFirstAttempt(h))
}
