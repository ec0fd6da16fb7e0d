package suites

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

func TestASecondRefreshMayFollowATimeoutThatTheWireDoesNotShow(t *testing.T) {
	expired := time.Now()
	refreshesAt := func(ms ...time.Duration) string {
		h := &history.History{Subject: scenarios.Client, Terms: history.Terms{Timing: adapter.Timing{TimeoutMS: 500}}, Attempts: []history.Attempt{
			{Attempt: fakeserver.Attempt{ID: 1, Kind: fakeserver.KindWrite, Received: expired, Reply: &fakeserver.Reply{At: expired, Meaning: dialect.Unauthorized}}},
		}}
		for _, after := range ms {
			h.Attempts = append(h.Attempts, history.Attempt{Attempt: fakeserver.Attempt{ID: len(h.Attempts) + 1, Kind: fakeserver.KindToken, Received: expired.Add(after * time.Millisecond)}})
		}
		o := outcome{history: h, Judgement: rules.Judgement{Violations: []rules.Violation{{Rule: scenarios.Reauth, Attempt: len(h.Attempts), Timed: true}}}}
		assert.Empty(t, o.starvation(0, 1), "once is enough")
		return o.starvation(0, 0)
	}
	assert.Contains(t, refreshesAt(456, 693), "timed out")
	assert.Empty(t, refreshesAt(5, 160))
	assert.Empty(t, refreshesAt(600, 601, 602), "the one before cannot have timed out")
}

func TestALateRetryMayFollowATimeoutThatTheWireDoesNotShow(t *testing.T) {
	resent := rules.Violation{Rule: scenarios.Final, Write: "a", Attempt: 2, Timed: true}
	resentAfter := func(d time.Duration, violations ...rules.Violation) bool {
		h := retriedAfter(d, fakeserver.DoReject, true)
		h.Subject, h.Writes[0].Name, h.Attempts[0].ID, h.Attempts[1].ID = scenarios.Client, "a", 1, 2
		return replyMayBeUnheard(h, violations)
	}
	assert.True(t, resentAfter(500*time.Millisecond, resent, rules.Violation{Rule: scenarios.Expect, Follows: scenarios.Final}))
	assert.False(t, resentAfter(499*time.Millisecond, resent))
	assert.False(t, resentAfter(time.Second, resent, rules.Violation{Rule: scenarios.Honest, Timed: true}))
	assert.False(t, resentAfter(time.Second))
}
