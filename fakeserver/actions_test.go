package fakeserver_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func TestWhatEachFaultDoesToClientAndServer(t *testing.T) {
	const brief = fakeserver.Duration(time.Millisecond)
	cases := []struct {
		fault   Fault
		effects int
		status  int    // 0 if the client gets no reply
		body    string // part of it
		broken  bool
		meaning dialect.Meaning
	}{
		{fakeserver.Pass(), 1, 201, receipt(1), false, dialect.Saved},
		{fakeserver.DropRequest(), 0, 0, "", true, ""},
		{fakeserver.CutRequest(), 0, 0, "", true, ""},
		{fakeserver.DropReply(), 1, 0, "", true, ""},
		{fakeserver.CutReply(), 1, 201, `{"receip`, true, dialect.Saved},
		{fakeserver.Status(503), 0, 503, `"status":503`, false, dialect.Retry},
		{Fault{Wording: Wording{Status: 200, Body: "own words"}}, 0, 200, "own words", false, dialect.Saved},
		{Fault{Do: fakeserver.DoReplaceReply, Wording: Wording{Status: 502}}, 1, 502, "Bad Gateway", false, dialect.Retry},
		{fakeserver.Reject(), 0, 422, "/invalid", false, dialect.Rejected},
		{Fault{Do: fakeserver.DoInFlight}, 0, 409, "/in-flight", false, dialect.Retry},
		{Fault{Do: fakeserver.DoPortal}, 0, 200, "<!doctype html>", false, dialect.Retry},
		{Fault{Do: fakeserver.DoPortalRedirect}, 0, 302, "", false, dialect.Retry},
		{fakeserver.Delay(time.Millisecond), 1, 201, receipt(1), false, dialect.Saved},
		{Fault{Do: fakeserver.DoDelayReply, For: brief}, 1, 201, receipt(1), false, dialect.Saved},
		{Fault{Do: fakeserver.DoDeliverTwice}, 2, 201, receipt(1), false, dialect.Saved},
		{Fault{Do: fakeserver.DoOnlyOnce}, 1, 201, receipt(1), false, dialect.Saved},
	}
	for scheme, secure := range map[string]bool{"http": false, "https": true} {
		for _, c := range cases {
			t.Run(scheme+" "+c.fault.String(), func(t *testing.T) {
				w := newWorld(t, fakeserver.Config{TLS: secure}, c.fault)
				got := w.post(bodyA)
				assert.Equal(t, c.status, got.status)
				assert.Contains(t, got.body, c.body)
				assert.Equal(t, c.broken, got.err != nil, "error: %v", got.err)

				attempt := w.ended(1)
				assert.Len(t, w.server.effects(), c.effects)
				assert.Equal(t, c.fault.Action(), attempt.Fault.Do)
				assert.Equal(t, c.effects > 0, attempt.Server != nil)
				assert.Equal(t, c.effects > 0, !attempt.Forwarded.IsZero())
				if assert.Equal(t, c.status != 0, attempt.Reply != nil) && c.status != 0 {
					assert.Equal(t, c.meaning, attempt.Reply.Meaning)
					assert.Equal(t, !c.broken, attempt.Reply.Whole)
				}
				assert.Equal(t, receipt(c.effects+1), w.post(bodyA).body, "the fault is spent")
				assert.NoError(t, w.Verify())
			})
		}
	}
}

func TestADropSendsOneByteUnlessItIsSilent(t *testing.T) {
	for _, do := range []fakeserver.Action{fakeserver.DoDropRequest, fakeserver.DoCutRequest, fakeserver.DoDropReply, fakeserver.DoDeliverLate} {
		w := scripted(t, Fault{Do: do}, Fault{Do: do, Silent: true})
		assert.Equal(t, "H", readAll(t, w.raw(rawPost(bodyA))), do)
		assert.Empty(t, readAll(t, w.raw(rawPost(bodyA))), do)
	}
}

func TestOnlyASilentDropLetsGoResendUnseen(t *testing.T) {
	w := scripted(t, fakeserver.Pass(), fakeserver.DropReply(), fakeserver.Pass(), Fault{Do: fakeserver.DoDropReply, Silent: true})
	w.post("warm")
	assert.Error(t, w.post(bodyA, dialect.KeyHeader, "k1").err)
	w.post("warm")
	assert.NoError(t, w.post(bodyB, dialect.KeyHeader, "k2").err)
	assert.Equal(t, []string{"warm", bodyA, "warm", bodyB, bodyB}, w.server.effects())
}

func TestCutRequestGivesTheServerHalfTheBody(t *testing.T) {
	w := scripted(t, fakeserver.CutRequest())
	w.post(bodyA)
	assert.Equal(t, bodyA[:len(bodyA)/2], <-w.server.cut)
}

func TestAReplyWithNoBodyIsWithheldRatherThanCut(t *testing.T) {
	noContent := behind(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }, fakeserver.CutReply())
	assert.Error(t, noContent.post(bodyA).err)
	canned := newWorld(t, fakeserver.Config{Canned: []fakeserver.Canned{{Wording: Wording{Body: "a body"}}}}, fakeserver.CutReply())
	assert.Error(t, canned.do(http.MethodHead, "/", "").err)
}

func TestStalledConnectionsOutlastHealing(t *testing.T) {
	w := scripted(t, Fault{Do: fakeserver.DoBlackhole}, Fault{Do: fakeserver.DoStallReply})
	blackholed := w.raw(rawPost(bodyA))
	w.received(1)
	stalled := w.raw(rawPost(bodyB))
	resp, err := http.ReadResponse(bufio.NewReader(stalled), nil)
	require.NoError(t, err)
	half := make([]byte, resp.ContentLength/2)
	_, err = io.ReadFull(resp.Body, half)
	require.NoError(t, err)
	assert.Equal(t, `{"receip`, string(half))

	w.Heal()
	assert.Equal(t, 201, w.post("later").status)
	for _, attempt := range w.Journal()[:2] {
		assert.Zero(t, attempt.Ended)
	}
	assert.Equal(t, []string{bodyB, "later"}, w.server.effects())

	require.NoError(t, blackholed.(*net.TCPConn).CloseWrite())
	assert.Empty(t, readAll(t, blackholed))
	assert.Nil(t, w.ended(1).Reply)
	w.Close()
	_, err = resp.Body.Read(half)
	assert.Error(t, err)
}

func TestAnAnswerCarriesItsHeadersAndDate(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 1, time.UTC)
	w := newWorld(t, fakeserver.Config{Now: func() time.Time { return now }},
		Fault{Wording: Wording{Status: 429, Headers: map[string]string{"retry-after": "3"}}},
		Fault{Wording: Wording{Status: 429}, RetryAt: fakeserver.Duration(2 * time.Second)})
	got := w.post(bodyA)
	assert.Equal(t, "3", got.header.Get("Retry-After"))
	assert.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
	assert.Equal(t, "Tue, 01 Jan 2030 12:00:03 GMT", w.post(bodyA).header.Get("Retry-After"), "rounded up")
}

func TestMadeUpRepliesAreInTheDialect(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Dialect: dialect.Dialect{Replies: dialect.Replies{
		Rejected: &Wording{Status: 400, Body: "no"}, InFlight: &Wording{Status: 423, Body: "busy"}, Error: &Wording{Body: "oops"},
	}}}, fakeserver.Reject(), Fault{Do: fakeserver.DoInFlight}, fakeserver.Status(500))
	for _, want := range []outcome{{status: 400, body: "no"}, {status: 423, body: "busy"}, {status: 500, body: "oops"}} {
		got := w.post(bodyA)
		assert.Equal(t, want, outcome{status: got.status, body: got.body})
	}
}

func TestThePortalRedirectLeadsToThePortalAndSpendsNoFault(t *testing.T) {
	w := scripted(t, Fault{Do: fakeserver.DoPortalRedirect}, fakeserver.Status(503))
	w.client.CheckRedirect = nil
	assert.Contains(t, w.post(bodyA, dialect.KeyHeader, "k").body, "Guest Wi-Fi")
	assert.Len(t, w.Unfired(), 1)
	assert.Empty(t, w.server.effects())
}

func TestOnlyOnceAnswersARaceWithOneReply(t *testing.T) {
	w := newWorld(t, fakeserver.Config{CORS: true}, always(Fault{Do: fakeserver.DoOnlyOnce}))
	bodies := make(chan string)
	for range 16 {
		go func() { bodies <- w.post(bodyA, "Origin", "http://app.test").body }()
	}
	for range 16 {
		assert.Equal(t, receipt(1), <-bodies)
	}
	assert.Len(t, w.server.effects(), 1)
}

func TestARequestThatTheClientNeverFinishesMeetsNothing(t *testing.T) {
	w := scripted(t, fakeserver.Status(503))
	w.raw(strings.TrimSuffix(rawPost(bodyA), "}")).Close()
	attempt := w.ended(1)
	assert.True(t, attempt.Partial)
	assert.Nil(t, attempt.Fault)
	assert.Zero(t, attempt.Forwarded)
}

func TestAProviderAcceptsRefusesOrGoesSilent(t *testing.T) {
	provider := func(p fakeserver.Provider) *world {
		return newWorld(t, fakeserver.Config{Canned: []fakeserver.Canned{}}, p.Fault())
	}
	accepts, refuses, silent := provider(fakeserver.ProviderAccepts), provider(fakeserver.ProviderRefuses), provider(fakeserver.ProviderSilent)
	for i := 1; i <= 2; i++ {
		assert.Equal(t, 200, accepts.post(bodyA).status)
		assert.Equal(t, 422, refuses.post(bodyA).status)
		assert.Nil(t, refuses.ended(i).Server)

		silent.postHeld(i, bodyA)
		notice := silent.Journal()[i-1]
		assert.Equal(t, a, notice.Writes[0].Tracer)
		assert.Equal(t, dialect.Saved, notice.Server.Meaning)
		assert.Nil(t, notice.Reply)
	}
}

func TestCORS(t *testing.T) {
	const page = "http://app.test"
	w := newWorld(t, fakeserver.Config{CORS: true}, Fault{Wording: Wording{Status: 429, Headers: map[string]string{"Retry-After": "1"}}})
	asking := []string{"Origin", page, "Access-Control-Request-Method", "PUT", "Access-Control-Request-Headers", "idempotency-key"}
	preflight := w.do(http.MethodOptions, "/orders", "", asking...)
	assert.Equal(t, 204, preflight.status)
	assert.Equal(t, "PUT", preflight.header.Get("Access-Control-Allow-Methods"))
	assert.Equal(t, "idempotency-key", preflight.header.Get("Access-Control-Allow-Headers"))
	assert.Empty(t, w.Journal(), "a preflight is no attempt")

	faulted, passed := w.post(bodyA, "Origin", page), w.post(bodyA, "Origin", page)
	assert.Contains(t, faulted.header.Get("Access-Control-Expose-Headers"), "Retry-After")
	for _, got := range []outcome{preflight, faulted, passed} {
		assert.Equal(t, []string{page}, got.header.Values("Access-Control-Allow-Origin"))
		assert.Equal(t, "true", got.header.Get("Access-Control-Allow-Credentials"))
	}

	off := scripted(t).do(http.MethodOptions, "/orders", "", asking...)
	assert.Equal(t, 201, off.status, "without CORS a preflight is the server's business")
	assert.Empty(t, off.header.Get("Access-Control-Allow-Origin"))
}

func TestARejectionInsideA200NamesItsKeyAndIsWithheldLikeAnyOther(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Dialect: dialect.Dialect{Replies: dialect.Replies{Rejected: &Wording{Status: 200, Body: `{"refused":"{{key}}"}`}}}})
	w.post(bodyB)
	require.NoError(t, w.Script(always(fakeserver.Reject())))
	assert.JSONEq(t, `{"refused":"k1"}`, w.post(bodyA, dialect.KeyHeader, "k1").body)
	assert.Equal(t, dialect.Rejected, w.ended(2).Reply.Meaning)
	assert.Equal(t, 201, w.post(bodyB).status)
}
