package suites

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
)

func retriedAfter(d time.Duration, do fakeserver.Action, whole bool) *history.History {
	at, carried := time.Now(), []fakeserver.Write{{Write: dialect.Write{Tracer: "a"}}}
	return &history.History{
		Terms: history.Terms{Timing: adapter.Timing{TimeoutMS: 500}}, Writes: []*history.Write{{Tracer: "a", Made: at}},
		Attempts: []history.Attempt{
			{Attempt: fakeserver.Attempt{Writes: carried, Received: at, Fault: &fakeserver.Fault{Do: do}, Reply: &fakeserver.Reply{At: at.Add(time.Millisecond), Whole: whole}}},
			{Attempt: fakeserver.Attempt{Writes: carried, Received: at.Add(d)}},
		},
	}
}

func TestARetryAfterTheTimeoutMayNotBeDueToTheFault(t *testing.T) {
	assert.False(t, faultMayBeUnfelt(retriedAfter(499*time.Millisecond, fakeserver.DoPortal, true)))
	assert.True(t, faultMayBeUnfelt(retriedAfter(500*time.Millisecond, fakeserver.DoPortal, true)))
	assert.False(t, faultMayBeUnfelt(retriedAfter(time.Second, fakeserver.DoBlackhole, false)), "the timeout is the point")
}

func TestAnAnswerToAClientThatHasGoneIsNoFault(t *testing.T) {
	assert.Empty(t, lateFault(retriedAfter(time.Second, fakeserver.DoPortal, true)))
	assert.Empty(t, lateFault(retriedAfter(time.Second, fakeserver.DoCutReply, false)))

	h := retriedAfter(time.Second, fakeserver.DoPortal, false)
	assert.Contains(t, starvationIn(h, 0), "hung up before the fault portal")
	h.Events = []history.Event{{Kind: history.Killed, At: h.Attempts[0].Received}}
	assert.Empty(t, lateFault(h))
}
