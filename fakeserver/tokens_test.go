package fakeserver_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// refresh gets Ana a new token.
func (w *world) refresh() string {
	return dialect.Lookup([]byte(w.do(http.MethodPost, "/deadzone/token", `{"user":"ana"}`).body), "token").String()
}

func (w *world) postAs(token string) int {
	return w.post(bodyA, "Authorization", "Bearer "+token).status
}

func TestTokensExpireOnCommand(t *testing.T) {
	w := scripted(t)
	old := w.Token("ana")
	assert.Equal(t, 201, w.postAs(old))
	w.ExpireTokens()
	assert.Equal(t, 401, w.postAs(old))
	assert.Equal(t, old, w.Token("ana"), "only a refresh makes another")
	assert.Len(t, w.server.effects(), 1)
	refused := w.ended(2)
	assert.Equal(t, dialect.Unauthorized, refused.Reply.Meaning)
	assert.Equal(t, &fakeserver.Token{User: "ana", Serial: 1}, refused.Token)

	fresh := w.refresh()
	assert.Equal(t, fakeserver.KindToken, w.ended(3).Kind)
	assert.Equal(t, fresh, w.Token("ana"))
	assert.Equal(t, []int{201, 401}, []int{w.postAs(fresh), w.postAs(old)})
	assert.Equal(t, 201, w.postAs("the server's own business"))
}

func TestATokenIsKnownWhereverItTravels(t *testing.T) {
	w := scripted(t)
	dead := w.Token("ana")
	w.ExpireTokens()
	assert.Equal(t, 401, w.get("/?access_token="+dead).status)
	assert.Equal(t, 401, w.get("/", "Cookie", "session="+dead).status)
	assert.Equal(t, 401, w.get("/", "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(dead+":"))).status)

	live := w.refresh()
	for range 10 {
		assert.Equal(t, 201, w.get("/", "A-Cookie", dead, "Authorization", "Bearer "+live, "Cookie", dead).status)
	}
}

func TestAHeldRequestsTokenCanDie(t *testing.T) {
	w := scripted(t, fakeserver.Hold())
	done := w.postHeld(1, bodyA, "Authorization", "Bearer "+w.Token("ana"))
	w.ExpireTokens()
	w.Release(a)
	assert.Equal(t, 401, (<-done).status)
	assert.Empty(t, w.server.effects())
}

func TestARefreshRevokesOnlyUnderRotation(t *testing.T) {
	for rotate, want := range map[bool]int{false: 201, true: 401} {
		w := newWorld(t, fakeserver.Config{Auth: fakeserver.Auth{Rotate: rotate}})
		ana, ben := w.Token("ana"), w.Token("ben")
		fresh := w.refresh()
		assert.Equal(t, []int{want, 201, 201}, []int{w.postAs(ana), w.postAs(ben), w.postAs(fresh)})
		assert.Equal(t, rotate, len(w.ended(1).Revoked) == 1)
	}
}

func TestATokenEndpointInTheStyleOfOAuth(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Auth: fakeserver.Auth{Path: "/oauth/token", Reply: `{"access_token":"{{token}}"}`}})
	w.Token("ben")
	got := w.do(http.MethodPost, "/oauth/token", "grant_type=refresh_token")
	assert.JSONEq(t, `{"access_token":"`+w.Token("ben")+`"}`, got.body)
	assert.Equal(t, &fakeserver.Token{User: "ben", Serial: 2}, w.ended(1).Token)
	assert.Equal(t, 400, w.do(http.MethodPost, "/oauth/token", `{"user":"`+strings.Repeat("x", fakeserver.MaxUserName+1)+`"}`).status)
	assert.Empty(t, w.server.effects())
}

func TestALostTokenReplyStillIssuesTheToken(t *testing.T) {
	w := scripted(t, Fault{Token: true, Do: fakeserver.DoDropRequest}, Fault{Token: true, Do: fakeserver.DoDropReply})
	first := w.Token("ana")
	assert.Empty(t, w.refresh())
	assert.Equal(t, first, w.Token("ana"))
	assert.Empty(t, w.refresh())
	assert.NotEqual(t, first, w.Token("ana"))
}

func TestAForgottenTokenIsDead(t *testing.T) {
	w := scripted(t)
	oldest, next := w.Token("ana"), w.Token("ben")
	for i := range fakeserver.MaxTokens - 1 {
		w.Token(fmt.Sprint(i))
	}
	assert.Equal(t, []int{401, 201}, []int{w.postAs(oldest), w.postAs(next)})
}
