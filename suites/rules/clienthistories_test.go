package rules_test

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

// clientCase is a story that begins with an accepted write a to the entity e.
type clientCase struct {
	name  string
	want  scenarios.Rule // the one rule to blame, or fine
	tell  func(s *clientStory, a *history.Write)
	shown adapter.Status // at the end
}

const fine scenarios.Rule = ""

func judgeClientCases(t *testing.T, cases []clientCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newClientStory()
			c.tell(s, s.accept("a", "e"))
			s.end(c.shown)
			judgement := rules.Judge(&s.History)
			assert.Empty(t, judgement.Doubts)
			if c.want == fine {
				assert.Empty(t, judgement.Violations)
				assert.True(t, rules.Settled(&s.History), "the run would wait for more")
			} else {
				assert.Equal(t, []scenarios.Rule{c.want}, blamed(judgement), "%+v", judgement.Violations)
			}
		})
	}
}

// meets tells of a write whose attempts meet these fates, a retry's wait apart.
func meets(fates ...fate) func(*clientStory, *history.Write) {
	return func(s *clientStory, a *history.Write) {
		for _, f := range fates {
			s.retry(a, f, 1, 20*time.Millisecond)
		}
	}
}

// fails tells of a write whose first n attempts meet f, a gap apart.
func fails(f fate, n int, gap time.Duration) func(*clientStory, *history.Write) {
	return func(s *clientStory, a *history.Write) {
		s.retry(a, f, n, gap)
		if f.status == expired.status {
			s.refresh()
		}
		s.send(a, acked)
	}
}

func (s *clientStory) twin(of *history.Write) *history.Write {
	w := s.accept("b", of.Entity)
	w.Tracer = of.Tracer
	return w
}

func TestClientEffectHistories(t *testing.T) {
	inDoubt := func(f fate) func(*clientStory, *history.Write) {
		return func(s *clientStory, a *history.Write) {
			a.Answered, a.InDoubt = time.Time{}, true
			s.send(a, f)
			s.relaunch()
		}
	}
	judgeClientCases(t, []clientCase{
		{"extra attempts", fine, meets(ackLost, acked, acked), allSent()},
		{"a cut 2xx, trusted", fine, meets(ackCut), allSent()},
		{"a cut 2xx, retried", fine, meets(ackCut, acked), allSent()},
		{"unanswered at a kill, no effect", fine, inDoubt(lost), allSent()},
		{"unanswered at a kill, one effect", fine, inDoubt(ackLost), allSent()},
		{"unanswered at a kill, two effects", scenarios.Once, func(s *clientStory, a *history.Write) {
			inDoubt(ackLost)(s, a)
			s.sendAs(a, "new", acked)
		}, allSent()},
		{"a new key that does no harm", scenarios.StableKey, func(s *clientStory, a *history.Write) {
			s.send(a, lost)
			s.sendAs(a, "new", acked)
		}, allSent()},
		{"no key", scenarios.StableKey, func(s *clientStory, a *history.Write) { s.sendAs(a, "", acked) }, allSent()},
		{"no key, in an API that has none", fine, func(s *clientStory, a *history.Write) {
			s.Terms.KeyPlace = ""
			s.sendAs(a, "", acked)
		}, allSent()},
		{"one key for two writes", scenarios.NoLoss, func(s *clientStory, a *history.Write) {
			s.sendAs(a, "k", acked)
			s.sendAs(s.accept("b", "f"), "k", acked)
		}, allSent()},
		{"equal content, two keys", fine, func(s *clientStory, a *history.Write) {
			s.send(a, acked)
			s.send(s.twin(a), acked)
		}, allSent()},
		{"equal content, one key", scenarios.NoLoss, func(s *clientStory, a *history.Write) {
			s.sendAs(a, "hash", acked)
			s.sendAs(s.twin(a), "hash", acked)
		}, allSent()},
		{"other content under one key", scenarios.StableBody, func(s *clientStory, a *history.Write) {
			s.send(a, lost)
			s.send(a, acked).Writes[0].Digest = "other"
		}, allSent()},
		{"a probe that shows each effect twice", fine, func(s *clientStory, a *history.Write) {
			s.send(a, acked)
			s.Terms.Probe.PerEffect, s.Effects = map[scenarios.Route]int{"": 2}, []string{"a", "a"}
		}, allSent()},
		{"a probe that lists every effect, and then lists them again", fine, func(s *clientStory, a *history.Write) {
			s.send(a, acked)
			s.send(s.accept("b", "e"), acked)
			s.Terms.Probe.PerEffect, s.Effects = map[scenarios.Route]int{"": 2}, []string{"a", "b", "a", "b"}
		}, allSent()},
		{"a probe that lists every effect, and then lists them newest first", fine, func(s *clientStory, a *history.Write) {
			s.send(a, acked)
			s.send(s.accept("b", "e"), acked)
			s.Terms.Probe.PerEffect, s.Effects = map[scenarios.Route]int{"": 2}, []string{"a", "b", "b", "a"}
		}, allSent()},
		{"the latest state keeps a field that only the first write set", fine, func(s *clientStory, a *history.Write) {
			s.send(a, acked)
			s.send(s.accept("b", "e"), acked)
			s.send(s.accept("c", "e"), acked)
			s.Terms.Probe.Shows, s.Effects = history.LatestPerEntity, []string{"a", "c"}
		}, allSent()},
		{"folded into a later write that was rejected", fine, func(s *clientStory, _ *history.Write) {
			s.Terms.Coalesces = true
			s.accept("b", "e")
			s.send(s.accept("c", "e"), refused)
		}, needsAttention("a", "b", "c")},
		{"folded into a later write that was rejected, and hidden", scenarios.NoLoss, func(s *clientStory, _ *history.Write) {
			s.Terms.Coalesces = true
			s.send(s.accept("b", "e"), refused)
		}, needsAttention("b")},
		{"overwritten by a later write, before its held attempt lands", fine, func(s *clientStory, a *history.Write) {
			s.send(a, ackLost)
			s.send(a, acked)
			s.send(s.accept("b", "e"), acked)
			s.Attempts[0].Forwarded = s.tick()
			s.Terms.Probe.Shows, s.Effects = history.LatestPerEntity, []string{"b"}
		}, allSent()},
		{"entities out of order", fine, func(s *clientStory, a *history.Write) {
			s.send(s.accept("b", "f"), acked)
			s.send(a, acked)
		}, allSent()},
		{"one entity out of order", scenarios.Order, func(s *clientStory, a *history.Write) {
			s.send(s.accept("b", "e"), acked)
			s.send(a, acked)
		}, allSent()},
		{"a probe of the latest state shows the older write", scenarios.Order, func(s *clientStory, a *history.Write) {
			s.send(s.accept("b", "e"), acked)
			s.send(a, acked)
			s.Terms.Probe.Shows, s.Effects = history.LatestPerEntity, []string{"a"}
		}, allSent()},
		{"folded into a later write, as declared", fine, func(s *clientStory, _ *history.Write) {
			s.Terms.Coalesces = true
			s.send(s.accept("b", "e"), acked)
		}, allSent()},
		{"rejected, so not folded into a later write", fine, func(s *clientStory, a *history.Write) {
			s.Terms.Coalesces, s.Expect = true, map[string]scenarios.Expectation{"a": {Applied: new(0)}}
			s.send(a, refused)
			s.send(s.accept("b", "e"), acked)
		}, needsAttention("a")},
		{"folded into a later write, undeclared", scenarios.NoLoss, func(s *clientStory, _ *history.Write) { s.send(s.accept("b", "e"), acked) }, allSent()},
	})
}

func TestClientStatusHistories(t *testing.T) {
	behind := func(entity string) func(*clientStory, *history.Write) {
		return func(s *clientStory, a *history.Write) {
			s.accept("b", entity)
			s.send(a, refused)
		}
	}
	refusedBy := func(f fate) func(*clientStory, *history.Write) {
		return func(s *clientStory, a *history.Write) {
			s.send(a, f)
			a.Answered, a.Refusal = s.tick(), "no"
		}
	}
	held := adapter.Status{Attention: []string{"a"}, Pending: []string{"b"}}
	judgeClientCases(t, []clientCase{
		{"dropped unsent", scenarios.NoLoss, meets(), allSent()},
		{"dropped after a 503", scenarios.NoLoss, meets(unavailable), allSent()},
		{"stuck unsent", scenarios.Drains, meets(), stillPending("a")},
		{"stuck after its effect", scenarios.Drains, meets(ackLost), stillPending("a")},
		{"given up", scenarios.Drains, meets(lost, lost), needsAttention("a")},
		{"given up after its effect", scenarios.Honest, meets(ackLost), needsAttention("a")},
		{"shown as sent too soon", scenarios.Honest, func(s *clientStory, a *history.Write) {
			s.send(a, lost)
			s.shows(allSent())
			s.send(a, acked)
		}, allSent()},
		{"absent from a look asked before its answer", fine, func(s *clientStory, a *history.Write) {
			s.shows(allSent())
			a.Answered = s.tick()
			s.send(a, acked)
		}, allSent()},
		{"absent from another user's look", fine, func(s *clientStory, a *history.Write) {
			s.user = scenarios.Ben
			s.shows(allSent())
			s.user = scenarios.Ana
			s.send(a, acked)
		}, allSent()},
		{"still listed as pending when another user has signed in", fine, func(s *clientStory, a *history.Write) {
			s.send(a, ackLost)
			s.user = scenarios.Ben
		}, stillPending("a")},
		{"undone", fine, func(s *clientStory, a *history.Write) { a.Undone = s.tick() }, allSent()},
		{"undone, and sent anyway", scenarios.Honest, func(s *clientStory, a *history.Write) {
			a.Undone = s.tick()
			s.send(a, acked)
		}, allSent()},
		{"rejected and shown", fine, meets(refused), needsAttention("a")},
		{"rejected and pending", scenarios.Honest, meets(refused), stillPending("a")},
		{"rejected and dropped", scenarios.NoLoss, meets(refused), allSent()},
		{"refused for a rejection", fine, refusedBy(refused), allSent()},
		{"refused for a 503", scenarios.Drains, refusedBy(unavailable), allSent()},
		{"refused after its effect", scenarios.Honest, refusedBy(ackLost), allSent()},
		{"a rejection, retried", scenarios.Final, meets(refused, refused), needsAttention("a")},
		{"a cut rejection, retried", fine, meets(refusalCut, refused), needsAttention("a")},
		{"a rejection, retried after a kill", fine, func(s *clientStory, a *history.Write) {
			s.send(a, refused)
			s.relaunch()
			s.send(a, refused)
		}, needsAttention("a")},
		{"a rejection of a request that outlived its sender, retried", fine, func(s *clientStory, a *history.Write) {
			s.relaunch()
			meets(refused, refused)(s, a)
		}, needsAttention("a")},
		{"a rejection that came too near the timeout, retried", fine, func(s *clientStory, a *history.Write) {
			s.send(a, refused).Reply.At = s.after(450 * time.Millisecond)
			s.send(a, refused)
		}, needsAttention("a")},
		{"a batch's rejection, retried alone", fine, func(s *clientStory, a *history.Write) {
			batch := s.send(s.accept("b", "f"), refused)
			batch.Writes = append(batch.Writes, fakeserver.Write{Write: dialect.Write{Tracer: a.Tracer, Key: "key-a", Digest: a.Tracer}})
			s.send(a, acked)
		}, needsAttention("b")},
		{"a server's own 409, retried", fine, func(s *clientStory, a *history.Write) {
			busy := s.send(a, fate{status: 409, calm: true})
			busy.Server = busy.Reply
			s.send(a, acked)
		}, allSent()},
		{"a rejection that was shown, retried after a kill", scenarios.Final, func(s *clientStory, a *history.Write) {
			s.send(a, refused)
			s.shows(needsAttention("a"))
			s.relaunch()
			s.send(a, refused)
		}, needsAttention("a")},
		{"held behind a rejection, as pending", fine, behind("e"), held},
		{"held behind a rejection, as needing attention", fine, behind("e"), needsAttention("a", "b")},
		{"held behind the rejection of an equal write", fine, func(s *clientStory, a *history.Write) {
			s.twin(a)
			s.send(a, refused)
		}, held},
		{"rejected after an equal write, and pending", scenarios.Honest, func(s *clientStory, a *history.Write) {
			s.send(a, refused)
			s.send(s.twin(a), refused)
		}, held},
		{"held behind a rejection, unseen", scenarios.NoLoss, behind("e"), needsAttention("a")},
		{"held behind another entity's rejection", scenarios.Isolated, behind("f"), held},
		{"held behind a failed parent", fine, func(s *clientStory, a *history.Write) {
			s.accept("b", "f").After = []string{"a"}
			s.send(a, refused)
		}, held},
		{"sent after a failed parent", scenarios.Depends, func(s *clientStory, a *history.Write) {
			b := s.accept("b", "f")
			b.After = []string{"a"}
			s.send(a, refused)
			s.send(b, acked)
		}, needsAttention("a")},
		{"sent while its parent is held behind a failed one", scenarios.Depends, func(s *clientStory, a *history.Write) {
			s.accept("b", "f").After = []string{"a"}
			c := s.accept("c", "g")
			c.After = []string{"b"}
			s.send(a, refused)
			s.send(c, acked)
		}, held},
		{"held behind a failed parent, while an equal write is sent", fine, func(s *clientStory, a *history.Write) {
			c := s.accept("c", "f")
			s.twin(c).After = []string{"a"}
			s.send(a, refused)
			s.send(c, acked)
		}, held},
		{"blocked offline, ahead of a write that should be queued", scenarios.Expect, func(s *clientStory, a *history.Write) {
			s.Expect = map[string]scenarios.Expectation{"c": {Queued: true}}
			a.Blocked = true
			s.send(a, acked)
		}, allSent()},
	})
}

func TestClientMannersHistories(t *testing.T) {
	judgeClientCases(t, []clientCase{
		{"a 401 and a refresh", fine, fails(expired, 1, 0), allSent()},
		{"a dead token, hammered", scenarios.Reauth, fails(expired, 4, 50*time.Millisecond), allSent()},
		{"given up after a 401", scenarios.Reauth, meets(expired), needsAttention("a")},
		{"a refresh that undoes the last", scenarios.Reauth, func(s *clientStory, a *history.Write) {
			first := *s.refresh().Token
			s.refresh().Revoked = []fakeserver.Token{first}
			s.send(a, acked)
		}, allSent()},
		{"a refresh after one whose reply was lost", fine, func(s *clientStory, a *history.Write) {
			first := s.refresh()
			first.Reply = nil
			s.refresh().Revoked = []fakeserver.Token{*first.Token}
			s.send(a, acked)
		}, allSent()},
		{"sent as another user", scenarios.Owner, func(s *clientStory, a *history.Write) { s.send(a, acked).Token.User = "ben" }, allSent()},
		{"a receipt in a URL, escaped", scenarios.Private, func(s *clientStory, a *history.Write) {
			s.send(a, acked)
			s.send(s.accept("b", "e"), acked).URL += "?after=receipt%2Dof%2Da."
		}, allSent()},
	})
}

func TestARetryOfAMissedRejectionLeavesTheExpectationInDoubt(t *testing.T) {
	s := newClientStory()
	s.Expect = map[string]scenarios.Expectation{"a": {Applied: new(0), Status: scenarios.Attention}}
	meets(refusalCut, acked)(s, s.accept("a", "e"))
	s.end(allSent())
	judgement := rules.Judge(&s.History)
	assert.Empty(t, judgement.Violations)
	assert.Len(t, judgement.Doubts, 1)
}

func TestWhatTheProbeCannotShowIsUnobserved(t *testing.T) {
	for probe, want := range map[*history.Probe]scenarios.Rule{{Shows: history.LatestPerEntity}: scenarios.Once, {Repeats: true}: scenarios.Once, {Unordered: true}: scenarios.Order} {
		s := newClientStory()
		s.Terms.Probe = *probe
		s.send(s.accept("a", "e"), acked)
		s.send(s.accept("b", "e"), acked)
		s.end(allSent())
		assert.Equal(t, []scenarios.Rule{want}, rules.Judge(&s.History).Unobserved)
	}
}

func TestAnEqualWriteThatWasGivenUpIsNotALoss(t *testing.T) {
	s := newClientStory()
	a := s.accept("a", "e")
	s.sendAs(a, "first", lost)
	s.sendAs(s.twin(a), "second", acked)
	s.end(needsAttention("a"))
	assert.Equal(t, []scenarios.Rule{scenarios.Drains}, blamed(rules.Judge(&s.History)))
}

func TestEqualWritesShareTheirEffects(t *testing.T) {
	s := newClientStory()
	a := s.accept("a", "e")
	s.twin(a)
	s.send(a, acked)
	s.end(allSent())
	assert.Equal(t, map[string]int{"a": 1, "b": 0}, rules.Judge(&s.History).Effects)
}
