package rules_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

func (s *clientStory) skip(by time.Duration) {
	s.Skips = append(s.Skips, history.Skip{At: s.tick(), By: by})
}

// retryAt is a 429 whose Retry-After is a date, between one and two seconds away.
func (s *clientStory) retryAt() fate {
	return fate{status: 429, header: http.Header{"Retry-After": {s.clock.Add(2 * time.Second).UTC().Format(http.TimeFormat)}}}
}

func TestPacedHistories(t *testing.T) {
	skipsWhileWaiting := func(by time.Duration) func(*clientStory, *history.Write) {
		return func(s *clientStory, a *history.Write) {
			s.send(a, rateLimited)
			s.skip(by)
			s.send(a, acked)
		}
	}
	behindAHungAttempt := func(wait time.Duration) func(*clientStory, *history.Write) {
		return func(s *clientStory, a *history.Write) {
			b := s.accept("b", "other")
			s.send(b, lost).Ended = s.after(wait)
			fails(rateLimited, 1, 0)(s, a)
			s.send(b, acked)
		}
	}
	judgeClientCases(t, []clientCase{
		{"Retry-After, waited out", fine, fails(rateLimited, 1, time.Second), allSent()},
		{"Retry-After, by a timer that rounds down", fine, fails(rateLimited, 1, 990*time.Millisecond), allSent()},
		{"Retry-After, cut short", scenarios.Paced, fails(rateLimited, 1, 900*time.Millisecond), allSent()},
		{"Retry-After, sent as a wait for the only connection ran out", fine, behindAHungAttempt(490 * time.Millisecond), allSent()},
		{"Retry-After, ignored soon after another write's lost attempt", scenarios.Paced, behindAHungAttempt(100 * time.Millisecond), allSent()},
		{"Retry-After, ignored long after it", scenarios.Paced, behindAHungAttempt(time.Second), allSent()},
		{"a long run of 408s, each resent once by the HTTP stack", fine, func(s *clientStory, a *history.Write) {
			for range 12 {
				s.send(a, fate{status: 408})
				s.send(a, fate{status: 408})
				s.after(20 * time.Millisecond)
			}
			s.send(a, fate{status: 408})
			s.send(a, acked)
		}, allSent()},
		{"a hot loop on 408", scenarios.Paced, fails(fate{status: 408}, 24, 0), allSent()},
		{"a few retries at once", fine, fails(unavailable, 3, 0), allSent()},
		{"a long run at half of retry_min_ms", fine, fails(unavailable, 20, 10*time.Millisecond), allSent()},
		{"a long run below that", scenarios.Paced, fails(unavailable, 20, 9*time.Millisecond), allSent()},
		{"abandoned attempts that arrive together", fine, func(s *clientStory, a *history.Write) {
			s.retry(a, tooLate, 20, 0)
			s.send(a, acked)
		}, allSent()},
		{"a long run of lost requests, at once", scenarios.Paced, fails(lost, 20, 0), allSent()},
		{"a long run of silent drops, which the HTTP stack resends", fine, func(s *clientStory, a *history.Write) {
			for range 20 {
				s.send(a, lost).Fault.Silent = true
			}
			s.send(a, acked)
		}, allSent()},
		{"Retry-After, forgotten at a kill", fine, func(s *clientStory, a *history.Write) {
			s.send(a, rateLimited)
			s.relaunch()
			s.send(a, acked)
		}, allSent()},
		{"a date, ignored", scenarios.Paced, func(s *clientStory, a *history.Write) { fails(s.retryAt(), 1, 0)(s, a) }, allSent()},
		{"a date, by a clock that was set ahead", fine, func(s *clientStory, a *history.Write) {
			s.Events = []history.Event{{At: s.tick(), Kind: history.ClockSet, Detail: time.Hour.String()}}
			fails(s.retryAt(), 1, 0)(s, a)
		}, allSent()},
		{"Retry-After, passed in a skipped wait", fine, skipsWhileWaiting(time.Minute), allSent()},
		{"Retry-After, longer than a skipped wait", scenarios.Paced, skipsWhileWaiting(time.Second / 2), allSent()},
		{"Retry-After in seconds, ignored after a skipped wait", scenarios.Paced, func(s *clientStory, a *history.Write) {
			s.skip(time.Minute)
			fails(rateLimited, 1, 0)(s, a)
		}, allSent()},
		{"a long run whose gaps were skipped", fine, func(s *clientStory, a *history.Write) {
			for range 20 {
				s.send(a, unavailable)
				s.skip(time.Minute)
			}
			s.send(a, acked)
		}, allSent()},
	})
}

func TestADateThatSkippedWaitsHavePassedLeavesPacedUnobserved(t *testing.T) {
	s := newClientStory()
	s.skip(time.Minute)
	fails(s.retryAt(), 1, 0)(s, s.accept("a", "e"))
	s.end(allSent())
	judgement := rules.Judge(&s.History)
	assert.Empty(t, judgement.Violations)
	assert.Equal(t, []scenarios.Rule{scenarios.Paced}, judgement.Unobserved)
}

func TestAClientIsNotBlamedForRepliesThatKeepComingLate(t *testing.T) {
	judge := func(attempts int, alsoUnder ...string) rules.Judgement {
		s := newClientStory()
		a := s.accept("a", "e")
		s.retry(a, tooLate, attempts, time.Second)
		for _, key := range alsoUnder {
			s.sendAs(a, key, tooLate)
		}
		s.end(stillPending("a"))
		return rules.Judge(&s.History)
	}
	assert.Empty(t, judge(5).Violations)
	assert.Len(t, judge(5).Doubts, 1)
	assert.Equal(t, []scenarios.Rule{scenarios.Drains}, blamed(judge(1)), "it stopped trying")
	assert.Equal(t, []scenarios.Rule{scenarios.Once}, blamed(judge(5, "new")), "slowness is no excuse for that")
}

func TestAQueueThatIsStillTryingMayOnlyBeStarved(t *testing.T) {
	for attempts, timed := range map[int]bool{1: false, 5: true} {
		s := newClientStory()
		s.retry(s.accept("a", "e"), acked, attempts, time.Second)
		s.accept("b", "e")
		s.end(stillPending("a", "b"))
		violations := rules.Judge(&s.History).Violations
		assert.Len(t, violations, 2)
		for _, v := range violations {
			assert.Equal(t, timed, v.Timed, v.Message)
		}
	}
}

func TestAHotLoopThatWasSlowedDownIsMarginal(t *testing.T) {
	for hurried, want := range map[int]bool{2: false, 8: true} {
		s := newClientStory()
		a := s.accept("a", "e")
		s.retry(a, unavailable, hurried, time.Millisecond)
		s.retry(a, unavailable, 20-hurried, 40*time.Millisecond)
		s.send(a, acked)
		s.end(allSent())
		judgement := rules.Judge(&s.History)
		assert.Empty(t, judgement.Violations)
		assert.Equal(t, want, judgement.Marginal)
	}
}
