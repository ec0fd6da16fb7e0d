package rules_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// model is a correct client on a bad network. It draws its freedoms and its luck.
type model struct {
	*clientStory
	t          *rapid.T
	holds      bool // an entity's writes, behind a rejection
	queue      []*history.Write
	rejected   []*history.Write
	stuck      []string // pending for good
	reached    map[*history.Write]bool
	wasRefused map[*history.Write]bool
}

func drawModel(t *rapid.T) *model {
	m := &model{clientStory: newClientStory(), t: t, holds: rapid.Bool().Draw(t, "holds"), reached: map[*history.Write]bool{}, wasRefused: map[*history.Write]bool{}}
	for range rapid.IntRange(0, 60).Draw(t, "steps") {
		rapid.SampledFrom([]func(){m.write, m.attempt, m.attempt, m.attempt, m.relaunch, m.look}).Draw(t, "step")()
	}
	return m
}

func (m *model) write() {
	m.queue = append(m.queue, m.accept(fmt.Sprint("w", len(m.Writes)), rapid.SampledFrom([]string{"e", "f", "g"}).Draw(m.t, "entity")))
}

func (m *model) status() (status adapter.Status) {
	status.Pending = slices.Clone(m.stuck)
	for _, w := range m.queue {
		status.Pending = append(status.Pending, w.Name)
	}
	for _, w := range m.rejected {
		status.Attention = append(status.Attention, w.Name)
	}
	return status
}

func (m *model) look() { m.shows(m.status()) }

// ready lists the first write of each lane that may go on.
func (m *model) ready() (heads []*history.Write) {
	for _, w := range m.queue {
		sameEntity := func(other *history.Write) bool { return other.Entity == w.Entity }
		if !slices.ContainsFunc(heads, sameEntity) && (!m.holds || !slices.ContainsFunc(m.rejected, sameEntity)) {
			heads = append(heads, w)
		}
	}
	return heads
}

func (m *model) attempt() {
	if len(m.ready()) == 0 {
		return
	}
	w := rapid.SampledFrom(m.ready()).Draw(m.t, "write")
	fates := []fate{lost, unavailable, rateLimited, expired}
	if !m.reached[w] {
		fates = append(fates, refused, refusalCut)
	}
	if !m.wasRefused[w] {
		fates = append(fates, acked, ackLost, ackCut)
	}
	f := rapid.SampledFrom(fates).Draw(m.t, "fate")
	m.send(w, f)
	m.reached[w], m.wasRefused[w] = m.reached[w] || f.saved, m.wasRefused[w] || f.status == refused.status
	believed := !f.cut || rapid.Bool().Draw(m.t, "trusts a cut reply")
	switch {
	case rapid.IntRange(0, 9).Draw(m.t, "killed before it records the reply") == 9:
		m.relaunch()
	case f.status == acked.status && believed, f.status == refused.status && believed:
		m.finish(w, f)
	case f.status == expired.status:
		m.refresh()
	case f.status == rateLimited.status:
		m.after(time.Second)
	default:
		m.after(time.Duration(rapid.IntRange(10, 200).Draw(m.t, "backoff")) * time.Millisecond)
	}
}

func (m *model) finish(w *history.Write, f fate) {
	m.queue = slices.DeleteFunc(m.queue, func(other *history.Write) bool { return other == w })
	if !f.saved {
		m.rejected = append(m.rejected, w)
	} else if rapid.Bool().Draw(m.t, "an extra attempt") {
		m.send(w, acked)
	}
}

// drain is the healed network.
func (m *model) drain() {
	for len(m.ready()) > 0 {
		w, f := m.ready()[0], acked
		if m.wasRefused[w] {
			f = refused
		}
		m.send(w, f)
		m.finish(w, f)
	}
}

func init() {
	_ = flag.Set("rapid.seed", "1") // unless the command line gives another
}

func TestACorrectClientBreaksNoRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := drawModel(t)
		require.Empty(t, rules.Judge(&m.History).Violations, "in a run that broke off")
		m.drain()
		m.end(m.status())
		judgement := rules.Judge(&m.History)
		require.Empty(t, judgement.Violations)
		require.Empty(t, judgement.Doubts)
		require.True(t, rules.Settled(&m.History))
	})
}

// slips are mistakes with a write x, to be planted in the middle of a correct client's history.
var slips = map[scenarios.Rule]func(m *model, x *history.Write){
	scenarios.Once:       func(m *model, x *history.Write) { m.send(x, ackLost); m.sendAs(x, "new", acked) },
	scenarios.NoLoss:     func(m *model, x *history.Write) { m.send(x, lost) },
	scenarios.StableKey:  func(m *model, x *history.Write) { m.send(x, lost); m.sendAs(x, "new", acked) },
	scenarios.StableBody: func(m *model, x *history.Write) { m.send(x, lost); m.send(x, acked).Writes[0].Digest = "other" },
	scenarios.Order:      func(m *model, x *history.Write) { m.send(m.accept("y", x.Entity), acked); m.send(x, acked) },
	scenarios.Honest:     func(m *model, x *history.Write) { m.look(); m.send(x, acked) },
	scenarios.Drains:     func(m *model, x *history.Write) { m.send(x, ackLost); m.stuck = append(m.stuck, x.Name) },
	scenarios.Final:      func(m *model, x *history.Write) { m.send(x, refused); m.send(x, acked) },
	scenarios.Paced:      func(m *model, x *history.Write) { m.send(x, rateLimited); m.send(x, acked) },
	scenarios.Owner:      func(m *model, x *history.Write) { m.send(x, acked).Token.User = "ben" },
	scenarios.Private:    func(m *model, x *history.Write) { m.send(x, acked); m.send(x, acked).URL += "/receipt-of-x." },
	scenarios.Reauth: func(m *model, x *history.Write) {
		m.retry(x, expired, 70, 50*time.Millisecond)
		m.refresh()
		m.send(x, acked)
	},
}

func TestAPlantedSlipIsAlwaysCaughtAndNothingElseIsBlamed(t *testing.T) {
	for rule, slip := range slips {
		t.Run(string(rule), func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) {
				m := drawModel(t)
				slip(m, m.accept("x", "its own"))
				m.drain()
				m.end(m.status())
				require.Equal(t, []scenarios.Rule{rule}, blamed(rules.Judge(&m.History)))
			})
		})
	}
}
