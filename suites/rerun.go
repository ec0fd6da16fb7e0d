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
	"github.com/deadzone/deadzone/suites/report"
	"github.com/deadzone/deadzone/suites/rules"
)

// mostReruns bounds how often a starved scenario is run again.
const mostReruns = 2

var errSwamped = errors.New("the machine was too busy for a verdict; try a smaller --parallel")

// runUntilUnstarved fills in a blank result. It runs the scenario again, in a new
// world, if the machine rather than the target may be to blame for the outcome.
func (s *Suite) runUntilUnstarved(ctx context.Context, blank report.Result, j job) (result report.Result, h *history.History) {
	result = blank
	for ; ctx.Err() == nil; j.reruns++ {
		var starved string
		if result, h, starved = s.runOnce(ctx, blank, j); starved == "" || j.reruns == mostReruns {
			break
		}
		blank.Notes = append(blank.Notes, "run again, because "+starved)
	}
	return result, h
}

func (s *Suite) runOnce(ctx context.Context, blank report.Result, j job) (_ report.Result, _ *history.History, starved string) {
	if j.reruns > 0 {
		defer s.reruns.take(ctx)() // only a few at once, since it was a crowd that starved them
	}
	w, err := s.newWorld(ctx, j)
	if err != nil {
		blank.Verdict, blank.Reason = report.Error, err.Error()
		return blank, nil, ""
	}
	defer w.close()
	began := s.starvation.mark(time.Now())
	if j.reruns == 0 && s.overTCP {
		go w.abandonIfSwamped(began)
	}
	o := w.playAndJudge()
	swamped := errors.Is(context.Cause(w.ctx), errSwamped) || s.starvation.swampedSince(began)
	if swamped {
		o.keepOnlyWhatIsProven()
	}
	result := w.conclude(blank, o)
	if o.stands(result.Verdict) || o.err != nil && !swamped {
		return result, o.history, ""
	}
	return result, o.history, o.starvation(s.starvation.total()-began.lost, j.reruns)
}

// starvation gives the reason for a rerun, if there is one. A mere possibility earns only the first.
func (o outcome) starvation(lost time.Duration, reruns int) string {
	sign := starvationIn(o.history, lost)
	if sign == "" && reruns == 0 && replyMayBeUnheard(o.history, o.Violations) {
		return "the client may have timed out on a reply that it seemed to ignore"
	}
	return sign
}

// stands reports whether no slowness could have brought the outcome about. A
// rerun could erase a real race, so such an outcome never gets one.
func (o outcome) stands(verdict report.Verdict) bool {
	return verdict == report.Pass && !o.Marginal && !faultMayBeUnfelt(o.history) ||
		slices.ContainsFunc(o.Violations, func(v rules.Violation) bool { return v.Follows == "" && !v.Timed })
}

// keepOnlyWhatIsProven is for a swamped run, in which nothing that rests on time means anything.
func (o *outcome) keepOnlyWhatIsProven() {
	proven := slices.DeleteFunc(slices.Clone(o.Violations), func(v rules.Violation) bool { return restsOnTime(o.history, v) })
	if slices.ContainsFunc(proven, func(v rules.Violation) bool { return v.Follows == "" }) {
		o.Violations = proven
	} else if len(o.Violations) > 0 || o.err != nil {
		o.Violations, o.err = nil, errSwamped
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
