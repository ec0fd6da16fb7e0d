package suites

import (
	"fmt"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

// On a starved machine a client can time out just before a fault reaches it. It
// then retries, as even a buggy client would, and passes without being tested.

var (
	answers = []fakeserver.Action{fakeserver.DoAnswer, fakeserver.DoReplaceReply, fakeserver.DoReject, fakeserver.DoInFlight, fakeserver.DoPortal, fakeserver.DoPortalRedirect}
	breaks  = []fakeserver.Action{fakeserver.DoDropRequest, fakeserver.DoCutRequest, fakeserver.DoDropReply, fakeserver.DoCutReply, fakeserver.DoStallReply, fakeserver.DoDeliverLate}
)

// meetsOnce reports whether a met one of these faults, scripted to fire a single time.
func meetsOnce(a *history.Attempt, actions []fakeserver.Action) bool {
	return a.Fault != nil && a.Fault.Chance == 0 && (a.Fault.Times == 0 || a.Fault.Times == 1) && slices.Contains(actions, a.Fault.Do)
}

// faultMayBeUnfelt reports whether a write that met a fault was retried late
// enough for the client's own timeout to be the cause.
func faultMayBeUnfelt(h *history.History) bool {
	made, faulted := map[string]time.Time{}, map[string]bool{}
	for _, w := range slices.Backward(h.Writes) {
		made[w.Tracer] = w.Made
	}
	for i := range h.Attempts {
		a := &h.Attempts[i]
		for _, w := range a.Writes {
			if faulted[w.Tracer] && a.Received.Sub(made[w.Tracer]) >= config.Millis(h.Terms.Timing.TimeoutMS) {
				return true
			}
			faulted[w.Tracer] = meetsOnce(a, answers) || meetsOnce(a, breaks)
		}
	}
	return false
}

// lateFault names a scripted answer that found the client gone, though no step had killed it or cut it off.
func lateFault(h *history.History) string {
	for i := range h.Attempts {
		a := &h.Attempts[i]
		if !meetsOnce(a, answers) || a.Reply == nil || a.Reply.Whole {
			continue
		}
		disturbed := slices.ContainsFunc(h.Events, func(e history.Event) bool {
			return (e.Kind == history.Killed || e.Kind == history.Link) && e.At.Before(a.Reply.At) && a.Received.Sub(e.At) < config.Millis(h.Terms.Timing.TimeoutMS)
		})
		if !disturbed {
			return fmt.Sprintf("the client had hung up before the fault %s could reach it", a.Fault)
		}
	}
	return ""
}

// slowFirstAttempt says how long the client took over its first attempt, if that
// was most of its timeout and nothing stood in its way. The scheduler favours a
// process that mostly sleeps, so a client can starve while our heartbeat is on time.
func slowFirstAttempt(h *history.History) string {
	first := slices.IndexFunc(h.Attempts, func(a history.Attempt) bool { return a.Kind == fakeserver.KindWrite })
	if h.Subject != scenarios.Client || first < 0 || len(h.Writes) == 0 {
		return ""
	}
	arrived, timing := h.Attempts[first].Received, h.Terms.Timing
	took := arrived.Sub(h.Writes[0].Made)
	if took <= config.Millis(timing.TimeoutMS*3/4+timing.PollMS) || len(h.Events) > 0 && h.Events[0].At.Before(arrived) {
		return ""
	}
	return fmt.Sprintf("the client's first attempt took %s to arrive, too near its timeout", took.Round(time.Millisecond))
}
