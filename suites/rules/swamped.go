package rules

import (
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// timeIfStillTrying marks a queue that did not drain as a matter of timing, if the client
// never stopped trying: a starved one times out even on replies that the wire carried whole.
func (t *trial) timeIfStillTrying() {
	const fewest = 3
	if !slices.ContainsFunc(t.writes, func(w *write) bool {
		latest := w.attempts[max(0, len(w.attempts)-fewest):]
		return t.ending(w) == scenarios.Pending && len(latest) == fewest && !slices.ContainsFunc(latest, func(a *attempt) bool { return a.Fault != nil })
	}) {
		return
	}
	for i := range t.Violations {
		t.Violations[i].Timed = t.Violations[i].mayBeSlowness()
	}
}

func (v Violation) mayBeSlowness() bool {
	return v.Timed || v.Rule == scenarios.Drains || v.Rule == scenarios.Isolated
}

// excuseIfSwamped turns what slowness explains into a doubt, if the faults never
// really stopped: to the end, replies came too late for the client to get them.
func (t *trial) excuseIfSwamped() {
	if !t.swamped() {
		return
	}
	found := len(t.Violations)
	t.Violations = slices.DeleteFunc(t.Violations, func(v Violation) bool { return v.mayBeSlowness() || v.Rule == scenarios.Paced })
	if len(t.Violations) < found {
		t.Doubts = append(t.Doubts, "even with no fault, the client kept hanging up before its reply came: "+
			"the machine or the server is too slow for its timeout, so lower --parallel or raise client.timing.timeout_ms")
	}
}

// swamped reports whether most of the last attempts that nothing disturbed got no whole reply.
func (t *trial) swamped() bool {
	const latest, fewest = 10, 3
	timeout := time.Duration(t.h.Terms.Timing.TimeoutMS) * time.Millisecond
	calm, late := 0, 0
	for _, a := range slices.Backward(t.h.Attempts) {
		if calm == latest {
			break
		}
		if a.Kind == fakeserver.KindOther || a.Fault != nil || t.happened(a.Received.Add(-timeout), a.Ended, history.Killed, history.Link) {
			continue
		}
		if calm++; a.Reply == nil || !a.Reply.Whole {
			late++
		}
	}
	return late >= fewest && 2*late > calm
}
