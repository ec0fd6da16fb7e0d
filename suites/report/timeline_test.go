package report

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// retried is a write that a server acknowledged n times, under one key.
func retried(n int) *history.History {
	h := &history.History{Subject: scenarios.Server, Start: time.Unix(1, 0), Writes: []*history.Write{{Name: "a", Tracer: "dz"}}}
	for i := 1; i <= n; i++ {
		at := h.Start.Add(time.Duration(i) * time.Second)
		reply := &fakeserver.Reply{At: at.Add(time.Millisecond), Status: 201, Meaning: dialect.Saved, Whole: true}
		h.Attempts = append(h.Attempts, history.Attempt{Attempt: fakeserver.Attempt{
			ID: i, Kind: fakeserver.KindWrite, Received: at, Forwarded: at, Server: reply, Reply: reply,
			Writes: []fakeserver.Write{{Write: dialect.Write{Tracer: "dz", Key: "k"}, Number: i}},
		}})
	}
	h.Probed = h.Start.Add(time.Hour)
	return h
}

func TestAnAttemptIsCalledAppliedOrReplayedOnlyWhenTheCountProvesIt(t *testing.T) {
	outcomes := func(h *history.History, effects int) (list []string) {
		for _, m := range Timeline(h, rules.Judgement{Effects: map[string]int{"a": effects}}) {
			if m.Attempt {
				list = append(list, m.Server)
			}
		}
		return list
	}
	assert.Equal(t, []string{"201, applied", "201, replayed"}, outcomes(retried(2), 1))
	assert.Equal(t, []string{"201, applied", "201, applied"}, outcomes(retried(2), 2))
	assert.Equal(t, []string{"201", "201", "201"}, outcomes(retried(3), 2))

	restarted := retried(2)
	restarted.Events = []history.Event{{At: restarted.Start.Add(1500 * time.Millisecond), Kind: history.Killed, Process: scenarios.TheServer}}
	assert.Equal(t, []string{"201", "201"}, outcomes(restarted, 1))
}

func TestALongTimelineKeepsItsBreach(t *testing.T) {
	moments := Timeline(retried(70), rules.Judgement{Violations: []rules.Violation{{Rule: scenarios.Once, Attempt: 45}}})
	var breaches []string
	told := len(moments)
	for _, m := range moments {
		if told += m.Omitted; len(m.Breaks) > 0 {
			breaches = append(breaches, m.Text)
		}
	}
	assert.Equal(t, []string{"a, attempt 45"}, breaches)
	assert.LessOrEqual(t, len(moments), mostMoments)
	assert.Equal(t, 70, told)
}

func TestOnlyTheKillsThatTouchTheStoryAreTold(t *testing.T) {
	h := retried(1)
	h.Writes = append(h.Writes, &history.Write{Name: "twin", Tracer: "dz"})
	for i := range mostWrites {
		h.Writes = append(h.Writes, &history.Write{Name: fmt.Sprint("w", i), Tracer: fmt.Sprint(i)})
		at := h.Start.Add(time.Duration(i) * 2 * time.Second)
		h.Events = append(h.Events,
			history.Event{At: at, Kind: history.Killed, Process: scenarios.TheServer},
			history.Event{At: at.Add(time.Millisecond), Kind: history.Launched, Process: scenarios.TheServer})
	}
	var texts []string
	for _, m := range Timeline(h, rules.Judgement{Effects: map[string]int{"a": 1, "twin": 1}}) {
		texts = append(texts, m.Text)
	}
	assert.Equal(t, []string{"a or twin, attempt 1", "is killed", "is launched", "in the end: a and twin applied 2 times between them"}, texts)
}
