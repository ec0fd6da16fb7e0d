package suites

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

func TestAWaitIsStretchedByTheTimeLostDuringIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s starvation
		s.add(time.Hour)
		began := s.mark(time.Now())
		<-time.After(time.Second)
		s.add(300 * time.Millisecond)
		assert.Equal(t, 1300*time.Millisecond, s.remaining(began, 2*time.Second))
	})
}

func TestARunIsSwampedOnceMostOfItIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s starvation
		began := s.mark(time.Now())
		s.add(2 * time.Second)
		assert.False(t, s.swampedSince(began), "one hiccup")
		<-time.After(6 * time.Second)
		s.add(2 * time.Second)
		assert.True(t, s.swampedSince(began))
		<-time.After(6 * time.Second)
		assert.False(t, s.swampedSince(began))
	})
}

func TestASwampedRunStillProvesWhatHappened(t *testing.T) {
	h := &history.History{Writes: []*history.Write{{Name: "stuck", Stuck: true}, {Name: "answered"}}}
	assert.True(t, restsOnTime(h, rules.Violation{Rule: scenarios.Replay, Write: "stuck"}))
	assert.True(t, restsOnTime(h, rules.Violation{Rule: scenarios.Drains, Write: "answered"}))
	assert.False(t, restsOnTime(h, rules.Violation{Rule: scenarios.Once, Write: "stuck"}))
	assert.False(t, restsOnTime(h, rules.Violation{Rule: scenarios.Replay, Write: "answered"}))
	assert.False(t, restsOnTime(h, rules.Violation{Rule: scenarios.NoLoss, Write: "answered"}))
}

func TestOnlyAStarvedHistoryEarnsARerun(t *testing.T) {
	answeredAfter := func(d time.Duration, fault *fakeserver.Fault) *history.History {
		at := time.Now()
		return &history.History{Terms: history.Terms{Timing: adapter.Timing{TimeoutMS: 500}}, Attempts: []history.Attempt{{
			Attempt: fakeserver.Attempt{Kind: fakeserver.KindWrite, Fault: fault, Received: at, Reply: &fakeserver.Reply{At: at.Add(d)}},
		}}}
	}
	assert.Empty(t, starvationIn(answeredAfter(time.Millisecond, nil), 50*time.Millisecond))
	assert.Empty(t, starvationIn(answeredAfter(time.Second, &fakeserver.Fault{For: fakeserver.Duration(time.Second)}), 0), "the delay was scripted")
	assert.Contains(t, starvationIn(answeredAfter(450*time.Millisecond, nil), 0), "a reply took 450ms")
	assert.Contains(t, starvationIn(answeredAfter(time.Millisecond, nil), time.Second), "too busy")
}

func TestAClientCanStarveWhileTheHeartbeatIsOnTime(t *testing.T) {
	made := time.Now()
	arrivesAfter := func(d time.Duration, pollMS int, events ...history.Event) string {
		return starvationIn(&history.History{
			Subject: scenarios.Client, Terms: history.Terms{Timing: adapter.Timing{TimeoutMS: 500, PollMS: pollMS}},
			Writes: []*history.Write{{Made: made}}, Events: events,
			Attempts: []history.Attempt{{Attempt: fakeserver.Attempt{Kind: fakeserver.KindWrite, Received: made.Add(d)}}},
		}, 0)
	}
	assert.Contains(t, arrivesAfter(2*time.Second, 0), "took 2s to arrive")
	assert.Empty(t, arrivesAfter(100*time.Millisecond, 0))
	assert.Empty(t, arrivesAfter(2*time.Second, 2000), "it polls")
	assert.Empty(t, arrivesAfter(2*time.Second, 0, history.Event{At: made, Kind: history.Link}), "it was offline")
}

func TestALogKeepsOnlyItsEnd(t *testing.T) {
	var log tail
	for i := range 100_000 {
		fmt.Fprintf(&log, "line %d\r\n", i)
	}
	lines := log.lines()
	assert.Len(t, lines, maxLogLines)
	assert.Equal(t, "line 99999", lines[len(lines)-1])

	fmt.Fprint(&log, strings.Repeat("x", 10*maxLogBytes))
	assert.LessOrEqual(t, len(log.text), 2*maxLogBytes)
}
