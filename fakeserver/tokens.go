package fakeserver

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/fakeserver/redact"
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

// Validate reports an endpoint that could not be reached, or would give no token.
func (a Auth) Validate() error {
	if !strings.HasPrefix(a.TokenPath(), "/") || strings.Contains(a.Path, "?") {
		return fmt.Errorf("token_path begins with / and has no query, unlike %q", a.Path)
	}
	if a.Reply != "" && !strings.Contains(a.Reply, "{{token}}") {
		return errors.New("token_reply needs {{token}} where the token goes")
	}
	return nil
}

// Token identifies a token without giving it away.
type Token struct {
	User   string `json:"user"`
	Serial int    `json:"serial"` // counts all tokens from 1; 0 for one that has been forgotten
}

// TokenPattern matches the text of any token that a fake issues.
var TokenPattern = regexp.MustCompile(redact.FakeToken)

// Limits on tokens. Past MaxTokens the oldest is forgotten, and so dies.
const (
	MaxTokens   = 1 << 16
	MaxUserName = 256
)

type tokenTable struct {
	bySecret map[string]Token
	byUser   map[string]string // the secret of the latest
	issued   []issuedToken     // the latest, by serial
	total    int
}

type issuedToken struct {
	Token
	secret string
	dead   bool
}

func (t *tokenTable) issue(user string) issuedToken {
	if t.bySecret == nil {
		t.bySecret, t.byUser = map[string]Token{}, map[string]string{}
	}
	if len(t.issued) == MaxTokens {
		oldest := t.issued[0]
		delete(t.bySecret, oldest.secret)
		if t.byUser[oldest.User] == oldest.secret {
			delete(t.byUser, oldest.User)
		}
		t.issued = t.issued[1:]
	}
	t.total++
	token := issuedToken{Token: Token{User: strings.Clone(user), Serial: t.total}, secret: "dzt_" + rand.Text()}
	t.bySecret[token.secret], t.byUser[token.User] = token.Token, token.secret
	t.issued = append(t.issued, token)
	return token
}

func (t *tokenTable) forgotten() int { return t.total - len(t.issued) }

// borneBy finds a request's token. Where it has several, as with a stale
// cookie, Authorization speaks for it, and then the URL.
func (t *tokenTable) borneBy(r *http.Request) *Token {
	if t.total == 0 {
		return nil
	}
	user, password, _ := r.BasicAuth()
	places := []string{r.Header.Get("Authorization"), user, password, r.URL.RawQuery}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		places = append(places, r.Header[name]...)
	}
	secrets := TokenPattern.FindAllString(strings.Join(places, " "), -1)
	for _, secret := range secrets {
		if token, ok := t.bySecret[secret]; ok {
			return &token
		}
	}
	if len(secrets) > 0 && t.forgotten() > 0 {
		return &Token{}
	}
	return nil
}

// Token returns the user's latest token, live or dead, and issues the first.
func (f *Fake) Token(user string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if secret, ok := f.tokens.byUser[user]; ok {
		return secret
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
	if x.attempt.Token == nil {
		return false
	}
	x.fake.mu.Lock()
	defer x.fake.mu.Unlock()
	i := x.attempt.Token.Serial - 1 - x.fake.tokens.forgotten()
	return i < 0 || x.fake.tokens.issued[i].dead
}

// refresh serves the token endpoint. A request that names no user, as an OAuth
// refresh does not, is for the user who got the last token.
func (x *exchange) refresh() response {
	auth, table := x.fake.cfg.Auth, &x.fake.tokens
	user := dialect.Lookup(x.body, "user").String()
	if len(user) > MaxUserName {
		return madeUp(dialect.Wording{Status: http.StatusBadRequest, Body: fmt.Sprintf("A user's name has at most %d bytes.", MaxUserName)}, dialect.Rejected)
	}
	var token issuedToken
	x.note(func(a *Attempt, _ time.Time) {
		if user == "" && len(table.issued) > 0 {
			user = table.issued[len(table.issued)-1].User
		}
		for i := 0; auth.Rotate && i < len(table.issued); i++ {
			if old := &table.issued[i]; old.User == user && !old.dead {
				old.dead = true
				a.Revoked = append(a.Revoked, old.Token)
			}
		}
		token = table.issue(user)
		a.Token = new(token.Token)
	})
	body := strings.ReplaceAll(cmp.Or(auth.Reply, `{"token":"{{token}}"}`), "{{token}}", token.secret)
	return madeUp(dialect.Wording{Status: http.StatusOK, Body: body}, dialect.Saved)
}
