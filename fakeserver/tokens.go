package fakeserver

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Auth describes the fake's token endpoint. The fake knows its own tokens in
// any header or query parameter, and leaves other credentials to the server.
type Auth struct {
	Path  string `yaml:"token_path" doc:"Path of the token endpoint. The default is /deadzone/token."`
	Reply string `yaml:"token_reply" doc:"Body of its reply, with {{token}} where the token goes."`
	// Rotate makes a refresh revoke the user's earlier tokens.
	Rotate bool `yaml:"-"`
}

// TokenPath is Path with its default filled in.
func (a Auth) TokenPath() string { return cmp.Or(a.Path, "/deadzone/token") }

// Token identifies a token without giving it away.
type Token struct {
	User   string `json:"user"`
	Serial int    `json:"serial"` // counts all tokens from 1
}

// TokenPattern matches the text of any token that a fake issues.
var TokenPattern = regexp.MustCompile(`dzt_[A-Z2-7]{26}`)

type tokenTable struct {
	bySecret map[string]Token
	issued   []issuedToken // by serial
}

type issuedToken struct {
	Token
	secret string
	dead   bool
}

func (t *tokenTable) issue(user string) issuedToken {
	if t.bySecret == nil {
		t.bySecret = map[string]Token{}
	}
	token := issuedToken{Token: Token{User: user, Serial: len(t.issued) + 1}, secret: "dzt_" + rand.Text()}
	t.bySecret[token.secret] = token.Token
	t.issued = append(t.issued, token)
	return token
}

func (t *tokenTable) borneBy(r *http.Request) *Token {
	if len(t.issued) == 0 {
		return nil
	}
	user, password, _ := r.BasicAuth()
	places := []string{r.URL.RawQuery, user, password}
	for _, values := range r.Header {
		places = append(places, values...)
	}
	if token, ok := t.bySecret[TokenPattern.FindString(strings.Join(places, " "))]; ok {
		return &token
	}
	return nil
}

// Token returns the user's latest token, live or dead, and issues the first.
func (f *Fake) Token(user string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := len(f.tokens.issued) - 1; i >= 0; i-- {
		if token := f.tokens.issued[i]; token.User == user {
			return token.secret
		}
	}
	return f.tokens.issue(user).secret
}

// ExpireTokens makes every token issued so far earn a 401, held requests included.
func (f *Fake) ExpireTokens() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range f.tokens.issued {
		f.tokens.issued[i].dead = true
	}
}

func (x *exchange) tokenIsDead() bool {
	x.fake.mu.Lock()
	defer x.fake.mu.Unlock()
	return x.attempt.Token != nil && x.fake.tokens.issued[x.attempt.Token.Serial-1].dead
}

// refresh serves the token endpoint. A request that names no user, as an OAuth
// refresh does not, is for the user who got the last token.
func (x *exchange) refresh() Reply {
	auth, table := x.fake.cfg.Auth, &x.fake.tokens
	user := dialect.Lookup(x.body, "user").String()
	var token issuedToken
	x.note(func(a *Attempt, _ time.Time) {
		if user == "" && len(table.issued) > 0 {
			user = table.issued[len(table.issued)-1].User
		}
		for i := range table.issued {
			if old := &table.issued[i]; auth.Rotate && old.User == user && !old.dead {
				old.dead = true
				a.Revoked = append(a.Revoked, old.Token)
			}
		}
		token = table.issue(user)
		a.Token = &token.Token
	})
	body := strings.ReplaceAll(cmp.Or(auth.Reply, `{"token":"{{token}}"}`), "{{token}}", token.secret)
	return x.madeUp(dialect.Wording{Status: http.StatusOK, Body: body}, dialect.Saved)
}
