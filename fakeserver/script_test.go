package fakeserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func TestSelectors(t *testing.T) {
	type request struct {
		method, path, body string
		headers            []string
	}
	plain, writeA, writeB := request{"POST", "/", "text", nil}, request{"POST", "/", bodyA, nil}, request{"POST", "/", bodyB, nil}
	token := request{"POST", "/deadzone/token", "", nil}
	for name, c := range map[string]struct {
		selector Fault
		misses   []request
		hit      request
	}{
		"none":             {Fault{}, []request{token}, plain},
		"write":            {Fault{Write: a}, []request{plain, writeB}, writeA},
		"write in the URL": {Fault{Write: a}, []request{writeB}, request{"DELETE", "/?note=" + a, "", nil}},
		"write in a batch": {Fault{Write: a}, []request{writeB}, request{"POST", "/", "[" + bodyB + "," + bodyA + "]", nil}},
		"any write":        {Fault{Write: fakeserver.AnyWrite}, []request{plain, token}, writeB},
		"attempt":          {Fault{Attempt: 2}, []request{plain, plain, writeA, writeB}, writeA},
		"attempt of write": {Fault{Write: a, Attempt: 2}, []request{writeB, writeB, writeA}, writeA},
		"method":           {Fault{Method: "put"}, []request{plain}, request{"PUT", "/", "", nil}},
		"path":             {Fault{Path: "/orders/*"}, []request{{"GET", "/orders", "", nil}, {"GET", "/orders/1/lines", "", nil}}, request{"GET", "/orders/1?full=1", "", nil}},
		"header":           {Fault{Header: map[string]string{"x-app": "van"}}, []request{plain, {"GET", "/", "", []string{"X-App", "desk"}}}, request{"GET", "/", "", []string{"X-App", "desk", "X-App", "van"}}},
		"token":            {Fault{Token: true}, []request{plain, writeA}, token},
		"all at once":      {Fault{Write: a, Method: "PUT"}, []request{writeA, {"PUT", "/", bodyB, nil}}, request{"PUT", "/", bodyA, nil}},
	} {
		t.Run(name, func(t *testing.T) {
			c.selector.Status = 503
			w := scripted(t, c.selector)
			for _, r := range c.misses {
				assert.Less(t, w.do(r.method, r.path, r.body, r.headers...).status, 300, "%v", r)
			}
			assert.Equal(t, 503, w.do(c.hit.method, c.hit.path, c.hit.body, c.hit.headers...).status)
		})
	}
}

func TestHostIsAHeaderLikeAnyOther(t *testing.T) {
	w := scripted(t, Fault{Header: map[string]string{"host": "fake"}, Do: fakeserver.DoDropRequest})
	assert.Equal(t, 201, w.post(bodyA).status)
	assert.Equal(t, "H", readAll(t, w.raw(rawPost(bodyA))))
}

func (w *world) statuses(n int) (statuses []int) {
	for range n {
		statuses = append(statuses, w.post("text").status)
	}
	return statuses
}

func TestFaultsFireInOrderAsOftenAsTold(t *testing.T) {
	w := scripted(t, Fault{Times: 2, Wording: Wording{Status: 500}}, fakeserver.Pass(), always(fakeserver.Status(503)))
	assert.Equal(t, []int{500, 500, 201, 503, 503}, w.statuses(5))
	w.Heal()
	assert.Equal(t, []int{201}, w.statuses(1))
	assert.NoError(t, w.Verify())
}

func TestRacingRequestsShareTheFiringsExactly(t *testing.T) {
	w := scripted(t, Fault{Times: 7, Wording: Wording{Status: 503}})
	statuses := make(chan int)
	for range 40 {
		go func() { statuses <- w.post(bodyA).status }()
	}
	count := map[int]int{}
	for range 40 {
		count[<-statuses]++
	}
	assert.Equal(t, map[int]int{503: 7, 201: 33}, count)
	for i, attempt := range w.Journal() {
		assert.Equal(t, i+1, attempt.Writes[0].Number)
	}
}

func TestChanceFollowsTheSeed(t *testing.T) {
	seeded := func(seed int64) *world {
		return newWorld(t, fakeserver.Config{Seed: seed, Faults: []Fault{{Chance: 0.3, Wording: Wording{Status: 503}}}})
	}
	w := seeded(7)
	first := w.statuses(100)
	assert.InDelta(t, 30, w.Faults()[0].Fired, 15)
	assert.Equal(t, first, seeded(7).statuses(100))
	assert.NotEqual(t, first, seeded(8).statuses(100))
	w.Reset()
	assert.Equal(t, first, w.statuses(100))
}

func TestVerifyNamesWhatDidNotFire(t *testing.T) {
	w := scripted(t, fakeserver.Status(500), Fault{Times: 3, Wording: Wording{Status: 503}}, always(fakeserver.DropReply()))
	w.statuses(2)
	w.Heal()
	const complaint = "fault 2 (answer 503) fired 1 of 3 times\nfault 3 (drop-reply) never fired"
	assert.EqualError(t, w.Verify(), complaint)
	assert.Len(t, w.Unfired(), 2)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorContains(t, w.AwaitFired(ctx), complaint)
}

func TestAwaitFiredWakesWithTheLastFault(t *testing.T) {
	w := scripted(t, fakeserver.Status(500), fakeserver.Status(503))
	go w.statuses(2)
	require.NoError(t, w.AwaitFired(t.Context()))
	assert.Len(t, w.Journal(), 2)
}

func TestAnInvalidFaultAddsNothing(t *testing.T) {
	w := scripted(t)
	answer := func(w Wording) Fault { return Fault{Wording: w} }
	for complaint, fault := range map[string]Fault{
		"needs do":           {},
		"unknown fault":      {Do: "explode"},
		"needs a status":     {Do: fakeserver.DoReplaceReply},
		"takes no status":    {Do: fakeserver.DoHold, Wording: Wording{Body: "x"}},
		"needs a duration":   {Do: fakeserver.DoDelay},
		"takes no duration":  {Do: fakeserver.DoHold, For: 1},
		"cannot be silent":   {Do: fakeserver.DoPortal, Silent: true},
		"between 0 and 1":    {Do: fakeserver.DoPass, Chance: math.NaN()},
		"count from 1":       {Do: fakeserver.DoPass, Times: -2},
		"carries no write":   {Do: fakeserver.DoPass, Token: true, Write: a},
		"or a tracer":        {Do: fakeserver.DoPass, Write: "a"},
		"one word":           {Do: fakeserver.DoPass, Method: "GET, POST"},
		"begins with /":      {Do: fakeserver.DoPass, Path: "orders"},
		"has no query":       {Do: fakeserver.DoPass, Path: "/orders?page=2"},
		"syntax error":       {Do: fakeserver.DoPass, Path: "/["},
		"name of a header":   {Do: fakeserver.DoPass, Header: map[string]string{"X App": "van"}},
		"cannot be negative": {RetryAt: -1, Wording: Wording{Status: 429}},
		"between 200 and":    answer(Wording{Status: 99}),
		"has no body":        answer(Wording{Status: 204, Body: "x"}),
		"line break":         answer(Wording{Status: 200, Headers: map[string]string{"X-A": "1\r\nX-B: 2"}}),
		"use cut-reply":      answer(Wording{Status: 200, Headers: map[string]string{"content-length": "9"}}),
	} {
		err := w.Add([]fakeserver.Canned{{}}, []Fault{fakeserver.Status(503), fault})
		assert.ErrorContains(t, err, "fault 2: ", complaint)
		assert.ErrorContains(t, err, complaint)
	}
	assert.Equal(t, 201, w.post(bodyA).status)
}

func TestAFaultSurvivesJSON(t *testing.T) {
	const text = `[{"times":"always","do":"delay","for":"2s"},{"write":"any","times":3,"status":429,"retry_at":"1s"}]`
	var faults []Fault
	require.NoError(t, json.Unmarshal([]byte(text), &faults))
	assert.Equal(t, fakeserver.Always, faults[0].Times)
	again, err := json.Marshal(faults)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(again))
}

func TestAFullScriptForgetsOnlyWhatHasFired(t *testing.T) {
	w := scripted(t, slices.Repeat([]Fault{fakeserver.Pass()}, fakeserver.MaxScript)...)
	assert.ErrorContains(t, w.Script(fakeserver.Pass()), "at most 100000 faults")
	w.post(bodyA)
	assert.NoError(t, w.Script(fakeserver.Pass()))
	assert.Equal(t, fakeserver.MaxScript, len(w.Unfired()))
}

func TestPastTheLimitNoCannedReplyIsAdded(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Canned: slices.Repeat([]fakeserver.Canned{{Wording: Wording{Status: 201}}}, fakeserver.MaxScript)})
	assert.ErrorContains(t, w.Can(fakeserver.Canned{Wording: Wording{Status: 202}}), "at most 100000")
	assert.Equal(t, 201, w.get("/").status)
}

func TestCannedReplies(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Canned: []fakeserver.Canned{
		{Method: "POST", Path: "/orders", Wording: Wording{Status: 201, Headers: map[string]string{"Location": "/orders/1"}, Body: `{"id":1}`}},
		{Path: "/orders", Query: map[string]string{"page": "2"}, Wording: Wording{Body: "[]"}},
		{Path: "/orders", Wording: Wording{Body: "[1]"}},
	}}, fakeserver.DropReply())

	assert.Error(t, w.post(bodyA).err)
	assert.Equal(t, dialect.Saved, w.ended(1).Server.Meaning, "a fault strikes a canned reply as it would a real one")
	w.Heal()
	got := w.post(bodyA)
	assert.Equal(t, 201, got.status)
	assert.Equal(t, "/orders/1", got.header.Get("Location"))
	assert.Equal(t, "application/json", got.header.Get("Content-Type"))
	assert.Equal(t, "[]", w.get("/orders?page=2").body)
	assert.Equal(t, "[1]", w.get("/orders?page=3").body)
	missing := w.get("/users")
	assert.Equal(t, 404, missing.status)
	assert.Contains(t, missing.body, "GET /users")

	require.NoError(t, w.Can(fakeserver.Canned{Path: "/orders", Wording: Wording{Body: "later"}}))
	assert.Equal(t, "later", w.get("/orders").body)
	w.Reset()
	assert.Equal(t, "[1]", w.get("/orders").body)
	assert.ErrorContains(t, w.Can(fakeserver.Canned{Path: "orders"}), "canned reply 1: path")
}

func TestWhatNoCannedReplySelectsGoesToTheServer(t *testing.T) {
	w := scripted(t)
	require.NoError(t, w.Can(fakeserver.Canned{Method: http.MethodGet, Wording: Wording{Body: "canned"}}))
	assert.Equal(t, "canned", w.get("/orders").body)
	assert.Equal(t, receipt(1), w.post(bodyA).body)
}

func TestResetLeavesNothingForTheNextTest(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Faults: []Fault{on(a, fakeserver.Reject())}},
		on(b, fakeserver.Hold()), on(b, Fault{Do: fakeserver.DoBlackhole}), on(b, fakeserver.Delay(1<<60)), Fault{Path: "/never", Do: fakeserver.DoPass})
	token := w.Token("ana")
	assert.Equal(t, []int{422, 201}, []int{w.post(bodyA).status, w.post(bodyA).status})
	var waiting []func() string
	for id := 3; id <= 5; id++ {
		conn := w.raw(rawPost(bodyB))
		waiting = append(waiting, func() string { return readAll(t, conn) })
		w.received(id)
	}

	w.Reset()
	for _, read := range waiting {
		assert.NotContains(t, read(), "HTTP")
	}
	assert.Empty(t, w.Journal())
	assert.Len(t, w.Faults(), 1)
	assert.Equal(t, 422, w.post(bodyA).status)
	assert.Equal(t, 1, w.ended(6).Writes[0].Number)
	assert.Equal(t, 201, w.post("text", "Authorization", "Bearer "+token).status)
	assert.Equal(t, []string{bodyA, "text"}, w.server.effects())
}

func TestStartRefusesABadConfig(t *testing.T) {
	for complaint, cfg := range map[string]fakeserver.Config{
		"not both":               {Handler: http.NotFoundHandler(), Upstream: "http://127.0.0.1:1"},
		"not an http or https":   {Upstream: "localhost:3000"},
		"no credentials":         {Upstream: "http://ana:hunter2@127.0.0.1:1"},
		"negative":               {JournalSize: -1},
		"need TLS":               {TLSNames: []string{"api.test"}},
		"with no port":           {TLS: true, TLSNames: []string{"api.test:443"}, Handler: http.NotFoundHandler()},
		"token_path":             {Auth: fakeserver.Auth{Path: "token"}},
		"{{token}}":              {Auth: fakeserver.Auth{Reply: "{}"}},
		"fault 1":                {Faults: []Fault{{}}},
		"address already in use": {Addr: scripted(t).Addr(), Handler: http.NotFoundHandler()},
	} {
		_, err := fakeserver.Start(cfg)
		require.ErrorContains(t, err, complaint)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// recorder stands in for a test that is meant to fail.
type recorder struct {
	*testing.T
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) { r.Errorf(format, args...) }

func TestATestFailsByItselfIfAFaultNeverFires(t *testing.T) {
	var r recorder
	t.Run("inner", func(t *testing.T) {
		r.T = t
		fake := fakeserver.NewTest(&r, nil)
		fake.Script(fakeserver.Hold())
		fake.Reset()
		fake.Can(fakeserver.Canned{Method: "?"})
		fake.Script(Fault{})
		fake.Script(fakeserver.Status(503), fakeserver.DropReply())
		resp, err := http.Get(fake.URL())
		require.NoError(t, err)
		resp.Body.Close()
	})
	assert.Equal(t, []string{
		"fakeserver: fault 1 (hold) never fired",
		`fakeserver: canned reply 1: method is one word, such as POST, not "?"`,
		"fakeserver: fault 1: a fault needs do, or a status to answer with",
		"fakeserver: fault 2 (drop-reply) never fired",
	}, r.failures)
}
