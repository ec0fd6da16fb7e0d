package rules_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

const firstReceipt, otherReceipt = `{"id":1}`, `{"id":2}`

var onlyA, aAndB = []string{"a"}, []string{"a", "b"}

func TestReplayHistories(t *testing.T) {
	retry := func(first string, status int, body string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.send(a, 201, first)
			s.send(a, status, body)
		}
	}
	stuckOn := func(status int) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			retry(firstReceipt, status, "")(s, a)
			a.Stuck = true
		}
	}
	afterHangUp := func(status int, body string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.send(a, 0, "")
			s.send(a, status, body)
		}
	}
	forms := func(bodies ...string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			for _, body := range bodies {
				s.send(a, 201, body).Server.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			}
		}
	}
	judgeServerCases(t, map[string]serverCase{
		"a form in another order": {forms("id=1&n=2", "n=2&id=1"), onlyA, ""},
		"a form with another id":  {forms("id=1&n=2", "n=2&id=3"), onlyA, "replay"},
		"another 2xx":             {retry(firstReceipt, 200, firstReceipt), onlyA, ""},
		"other spacing and order": {retry(`{"id":1,"n":2}`, 201, `{ "n": 2.0, "id": 1 }`), onlyA, ""},
		"an added field":          {retry(firstReceipt, 201, `{"id":1,"again":true}`), onlyA, ""},
		"a flag for replays":      {retry(`{"id":1,"replayed":false}`, 201, `{"id":1,"replayed":true}`), onlyA, ""},
		"any other flag":          {retry(`{"id":1,"paid":true}`, 201, `{"id":1,"paid":false}`), onlyA, "replay"},
		"another id":              {retry(firstReceipt, 201, otherReceipt), onlyA, "replay"},
		"already done":            {retry(firstReceipt, 200, `{"status":"already done"}`), onlyA, "replay"},
		"no body":                 {retry(firstReceipt, 204, ""), onlyA, "replay"},
		"a refusal":               {retry(firstReceipt, 422, firstReceipt), onlyA, "replay"},
		"409 for ever":            {stuckOn(409), onlyA, "replay"},
		"no reply for ever":       {stuckOn(0), onlyA, "replay"},
		"a receipt after hang-up": {afterHangUp(201, firstReceipt), onlyA, ""},
		"bare ok after hang-up":   {afterHangUp(200, `{"ok":true}`), onlyA, "replay"},
		"refused after hang-up":   {afterHangUp(400, ""), onlyA, "replay"},
		"a declared volatile field": {func(s *serverStory, a *history.Write) {
			s.Terms.ReplyVolatile = []string{"at"}
			retry(`{"id":1,"at":5}`, 201, `{"id":1,"at":6}`)(s, a)
		}, onlyA, ""},
		"a volatile field that only a first reply has": {func(s *serverStory, a *history.Write) {
			s.Terms.ReplyVolatile, s.Terms.CleanReply.Fields = []string{"$.took"}, []string{"id", "took"}
			afterHangUp(201, firstReceipt)(s, a)
		}, onlyA, ""},
		"one attempt is lost": {func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			s.send(a, 0, "").Broken = rules.Unanswered
			s.send(a, 201, firstReceipt)
		}, onlyA, ""},
		"duplicates wait for ever": {func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			s.send(a, 0, "").Broken = rules.Unanswered
			s.send(a, 0, "").Broken = rules.Unanswered
			s.send(a, 201, firstReceipt)
		}, onlyA, "replay"},
		"Location dropped": {func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt).Server.Header.Set("Location", "/1")
			s.send(a, 201, firstReceipt)
		}, onlyA, "replay"},
		"any retryable reply that ends in the original": {func(s *serverStory, a *history.Write) {
			for _, status := range []int{201, 409, 423, 425, 429, 500, 0, 201} {
				s.send(a, status, `{"id":1,"type":"/problems/conflict"}`)
			}
		}, onlyA, ""},
	})
}

func TestOnlyARetryThatNeverGotAFinalReplyMayBeSlowness(t *testing.T) {
	for status, timed := range map[int]bool{409: true, 503: true, 422: false} {
		judgement := serverCase{effects: onlyA, tell: func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			s.send(a, status, "")
			s.send(a, 503, "")
			a.Stuck = true
		}}.judge()
		assert.Equal(t, scenarios.Replay, judgement.Violations[0].Rule)
		assert.Equal(t, timed, judgement.Violations[0].Timed, status)
	}
}

func TestBoundHistories(t *testing.T) {
	reuse := func(status int, change func(b *history.Write)) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			b := s.write("b", "k")
			if change != nil {
				change(b)
			}
			s.send(b, status, firstReceipt)
		}
	}
	elsewhere := func(b *history.Write) { b.Tracer, b.Route = "a", scenarios.SecondRoute }
	judgeServerCases(t, map[string]serverCase{
		"422":                             {reuse(422, nil), onlyA, ""},
		"409":                             {reuse(409, nil), onlyA, ""},
		"the old success":                 {reuse(201, nil), onlyA, "bound"},
		"applied too":                     {reuse(201, nil), aAndB, "bound"},
		"refused, but it overwrites":      {reuse(422, nil), []string{"b"}, "bound"},
		"500 for ever":                    {reuse(500, func(b *history.Write) { b.Stuck = true }), onlyA, "bound"},
		"another route, refused":          {reuse(422, elsewhere), onlyA, ""},
		"another route, as new":           {reuse(201, elsewhere), []string{"a", "a"}, ""},
		"another route, replayed":         {reuse(201, elsewhere), onlyA, "bound"},
		"another route, refused but done": {reuse(422, elsewhere), []string{"a", "a"}, "bound"},
		"another route, refused, beside an equal write": {func(s *serverStory, a *history.Write) {
			reuse(422, elsewhere)(s, a)
			c := s.write("c", "l")
			c.Tracer = "a"
			s.send(c, 201, otherReceipt)
		}, []string{"a", "a"}, ""},
		"both refused": {func(s *serverStory, a *history.Write) {
			s.send(a, 422, "")
			s.send(s.write("b", "k"), 422, "")
		}, nil, "doubt"},
	})
}

func TestScopedHistories(t *testing.T) {
	ben := func(status int, body string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			b := s.write("b", "k")
			b.User = scenarios.Ben
			s.send(b, status, body)
		}
	}
	rotated := func(status int, body string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			s.send(a, status, body).As = scenarios.Rotated
		}
	}
	judgeServerCases(t, map[string]serverCase{
		"each has a receipt":   {ben(201, otherReceipt), aAndB, ""},
		"Ben gets Ana's":       {ben(201, firstReceipt), onlyA, "scoped"},
		"Ben is refused":       {ben(422, ""), onlyA, "scoped"},
		"Ben's replaces Ana's": {ben(201, otherReceipt), []string{"b"}, "scoped"},
		"Ana reuses her own key after Ben": {func(s *serverStory, a *history.Write) {
			ben(201, otherReceipt)(s, a)
			s.send(s.write("c", "k"), 422, "")
		}, aAndB, ""},
		"Ana gets her own old success after Ben": {func(s *serverStory, a *history.Write) {
			ben(201, otherReceipt)(s, a)
			s.send(s.write("c", "k"), 201, firstReceipt)
		}, aAndB, "bound"},
		"Ben's own hang-up leaves his key locked": {func(s *serverStory, a *history.Write) {
			ben(0, "")(s, a)
			s.send(s.Writes[1], 503, "")
			s.Writes[1].Stuck = true
		}, onlyA, "recovers"},
		"an equal write's own hang-up leaves its key locked": {func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			b := s.write("b", "l")
			b.Tracer, b.Stuck = "a", true
			s.send(b, 0, "")
			s.send(b, 503, "")
		}, onlyA, "recovers"},
		"Ben is refused the key that he has used himself": {func(s *serverStory, a *history.Write) {
			ben(201, otherReceipt)(s, a)
			c := s.write("c", "k")
			c.User = scenarios.Ben
			s.send(c, 422, "")
		}, aAndB, ""},
		"Ben gets Ana's, ahead of an equal write of hers": {func(s *serverStory, a *history.Write) {
			ben(201, firstReceipt)(s, a)
			s.send(s.write("c", "l"), 201, otherReceipt)
			s.Writes[1].Tracer, s.Writes[2].Tracer = "a", "a"
			s.Attempts[1].Writes[0].Tracer, s.Attempts[2].Writes[0].Tracer = "a", "a"
		}, []string{"a", "a"}, "scoped"},
		"a new token replays, and a restart forgets the key": {func(s *serverStory, a *history.Write) {
			rotated(201, firstReceipt)(s, a)
			s.kill()
			s.send(a, 201, otherReceipt)
		}, []string{"a", "a"}, "once"},
		"a restart forgets the key before the token changes": {func(s *serverStory, a *history.Write) {
			s.send(a, 201, firstReceipt)
			s.kill()
			s.send(a, 201, otherReceipt).As = scenarios.Rotated
		}, []string{"a", "a"}, "once"},
		"a new token meets a replica that lacks the key": {func(s *serverStory, a *history.Write) {
			rotated(201, otherReceipt)(s, a)
			s.Attempts[1].Via = scenarios.Replica
		}, []string{"a", "a"}, "once"},
		"the old token applies anew too": {func(s *serverStory, a *history.Write) {
			rotated(201, otherReceipt)(s, a)
			s.send(a, 201, `{"id":3}`)
		}, []string{"a", "a", "a"}, "once"},
		"a new token applies anew, with a like reply": {rotated(201, firstReceipt), []string{"a", "a"}, "scoped"},
		"a new token replays":                         {rotated(201, firstReceipt), onlyA, ""},
		"a new token applies anew":                    {rotated(201, otherReceipt), []string{"a", "a"}, "scoped"},
		"a new token is refused":                      {rotated(422, ""), onlyA, "scoped"},
	})
}

func TestVersionHistories(t *testing.T) {
	race := func(first, second int) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.Terms.Probe.EditsOverwrite = true
			s.send(a, 201, firstReceipt)
			b, c := s.write("b", "l"), s.write("c", "m")
			b.Entity, b.Route, c.Entity, c.Route = a.Entity, scenarios.VersionedRoute, a.Entity, scenarios.VersionedRoute
			s.send(b, first, firstReceipt)
			s.send(c, second, firstReceipt)
		}
	}
	judgeServerCases(t, map[string]serverCase{
		"one wins":                         {race(200, 412), []string{"b"}, ""},
		"the loser's value is kept too":    {race(200, 412), []string{"b", "c"}, ""},
		"both win":                         {race(200, 200), []string{"c"}, "merged"},
		"both lose":                        {race(412, 412), onlyA, "merged"},
		"the loser is refused, and stands": {race(200, 412), []string{"c"}, "merged"},
	})
}

func TestRecoversHistories(t *testing.T) {
	replies := func(stuck bool, statuses ...int) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			for _, status := range statuses {
				s.send(a, status, firstReceipt)
			}
			a.Stuck = stuck
		}
	}
	judgeServerCases(t, map[string]serverCase{
		"retries wait for ever": {func(s *serverStory, a *history.Write) {
			s.send(a, 0, "")
			s.send(a, 0, "").Broken = rules.Unanswered
			s.send(a, 0, "").Broken = rules.Unanswered
		}, nil, "recovers"},
		"clean writes wait for ever": {func(s *serverStory, a *history.Write) {
			s.send(a, 0, "").Broken = rules.Unanswered
			s.send(s.write("b", "l"), 0, "").Broken = rules.Unanswered
		}, nil, "doubt"},
		"the lock ends":             {replies(false, 0, 409, 409, 201), onlyA, ""},
		"the lock stays":            {replies(true, 0, 409, 409), nil, "recovers"},
		"it stays after the effect": {replies(true, 0, 409, 409), onlyA, "recovers"},
		"it stays as a 503":         {replies(true, 0, 503, 503), nil, "recovers"},
		"it makes retries hang":     {replies(true, 0, 0, 0), nil, "recovers"},
		"the key is spent":          {replies(false, 0, 422), nil, "recovers"},
		"not retried to the end":    {replies(false, 0, 409), nil, ""},
		"a rate limit holds no key": {replies(true, 429, 429), nil, "doubt"},
		"a clean write is refused":  {replies(false, 400), nil, "doubt"},
	})
}

func TestNotifiedHistories(t *testing.T) {
	const accepts, refuses, silent = "accepts", "refuses", "silent"
	story := func(provider scenarios.Provider, receipt, state string, notices ...string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.Terms.Provider, s.Terms.ProviderDedupes = provider, slices.Contains(notices, "deduped")
			s.send(a, 201, receipt)
			for _, key := range notices {
				s.notice(key)
			}
			s.told(state)
		}
	}
	secondWrite := func(entity string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			story(accepts, firstReceipt, history.Delivered, "n")(s, a)
			s.Notices[0].Writes = s.Attempts[0].Writes
			b := s.write("b", "l")
			b.Entity = entity
			s.send(b, 201, otherReceipt)
			s.Outcomes = append(s.Outcomes, history.Outcome{At: s.tick(), Write: "b", State: history.Delivered})
		}
	}
	worded := func(word, receipt string) func(*serverStory, *history.Write) {
		return func(s *serverStory, a *history.Write) {
			s.Terms.DeliveredWord = word
			story(accepts, receipt, history.Delivered, "n")(s, a)
		}
	}
	judgeServerCases(t, map[string]serverCase{
		"its word for delivered, said of the write":        {worded("ok", `{"id":1,"status":"ok"}`), onlyA, ""},
		"its word for delivered, said of the e-mail":       {worded("ok", `{"id":1,"email":{"status":"ok"}}`), onlyA, "notified"},
		"its word for delivered can mean only that":        {worded("emailed", `{"id":1,"status":"emailed"}`), onlyA, "notified"},
		"told of an entity whose other write was notified": {secondWrite("a"), aAndB, ""},
		"told of an entity that was never notified":        {secondWrite("b"), aAndB, "notified"},
		"two writes, and notifications without their tracers": {func(s *serverStory, a *history.Write) {
			story(accepts, firstReceipt, history.Delivered, "n", "m")(s, a)
			s.send(s.write("b", "l"), 201, otherReceipt)
		}, aAndB, ""},
		"delivered":                     {story(accepts, firstReceipt, history.Delivered, "n"), onlyA, ""},
		"delivered, but never sent":     {story(accepts, firstReceipt, history.Delivered), onlyA, "notified"},
		"the receipt claims delivery":   {story(accepts, `{"id":1,"email":"delivered"}`, history.Delivered, "n"), onlyA, "notified"},
		"pending for ever":              {story(accepts, firstReceipt, history.Pending, "n"), onlyA, "notified"},
		"failed, and tried again":       {story(refuses, firstReceipt, history.Failed, "n", "n"), onlyA, ""},
		"failed, and the record lost":   {story(refuses, firstReceipt, history.Failed, "n"), nil, "notified"},
		"unknown":                       {story(silent, firstReceipt, history.Unknown, "n"), onlyA, ""},
		"unknown, told as failed":       {story(silent, firstReceipt, history.Failed, "n"), onlyA, "notified"},
		"unknown, resent blindly":       {story(silent, firstReceipt, history.Unknown, "n", "n"), onlyA, "notified"},
		"unknown, resent safely":        {story(silent, firstReceipt, history.Unknown, "deduped", "deduped"), onlyA, ""},
		"unknown, resent under new key": {story(silent, firstReceipt, history.Unknown, "deduped", "n"), onlyA, "notified"},
		"unknown after a kill": {func(s *serverStory, a *history.Write) {
			s.kill()
			story(accepts, firstReceipt, history.Unknown, "n")(s, a)
		}, onlyA, ""},
		"unknown with no cause": {story(accepts, firstReceipt, history.Unknown, "n"), onlyA, "notified"},
		"another write refused for its key": {func(s *serverStory, a *history.Write) {
			story(scenarios.ProviderOff, firstReceipt, history.Disabled)(s, a)
			s.send(s.write("b", "k"), 422, "")
		}, onlyA, ""},
		"disabled":                 {story(scenarios.ProviderOff, firstReceipt, history.Disabled), onlyA, ""},
		"disabled, told as failed": {story(scenarios.ProviderOff, firstReceipt, history.Failed), onlyA, "notified"},
	})
}
