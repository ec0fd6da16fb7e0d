package rules

import (
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// excuseIfSwamped turns what slowness explains into a doubt, if the faults never
// really stopped: to the end, replies came too late for the client to get them.
func (t *trial) excuseIfSwamped() {
	if t.h.Subject != scenarios.Client || !t.swamped() {
		return
	}
	found := len(t.Violations)
	t.Violations = slices.DeleteFunc(t.Violations, func(v Violation) bool {
		return v.Timed || v.Rule == scenarios.Drains || v.Rule == scenarios.Isolated || v.Rule == scenarios.Paced
	})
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
