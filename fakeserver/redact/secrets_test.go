package redact

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func redacted(s *Secrets, text string) string {
	s.Redact(&text)
	return text
}

func TestLabelledSecretsAreBlanked(t *testing.T) {
	// In each, § is the secret.
	for _, text := range []string{
		`Authorization: Bearer §`, `authorization: Basic §`, `Authorization: §`, `Proxy-Authorization: Token §`,
		`{"authorization":"Bearer §","next":1}`, `{ authorization: 'Bearer §', next: 1 }`, `map[Authorization:[Bearer §]]`, `{"Cookie":["§"]}`,
		`{\"token\":\"§\",\"next\":1}`, `{'api_key': '§'}`, `"password" => "§"`, `{"secret": §, "next": 1}`,
		`token: §`, `X-Api-Key: §`, `client_secret = §`, `GET /v1?access_token=§&page=2`, `GET /blob?sig=§`, `session=§; next`,
		`API_KEY=§ node adapter.js`, `node adapter.js --db-password § --verbose`, `node adapter.js --token '§'`,
		`--client 'node a.js --token '\''§'\'''`, `--client 'TOKEN='\''§'\'' node a.js'`,
		`curl -u ana:§ localhost`, `postgres://ana:§@localhost/db`, `redis://:§@localhost`, `sent bearer § twice`,
	} {
		got := redacted(new(Secrets), strings.ReplaceAll(text, "§", "Zq8w7e6r5t"))
		assert.NotContains(t, got, "Zq8w", text)
		assert.Equal(t, strings.ReplaceAll(strings.ReplaceAll(text, "§", "[redacted]"), "Bearer ", ""), strings.ReplaceAll(got, "Bearer ", ""))
		assert.Equal(t, got, redacted(new(Secrets), got), "redacting twice")
	}
	for text, want := range map[string]string{
		`Cookie: a=first; b="second"`:                       `Cookie: [redacted]`,
		`Set-Cookie: sid=abc; Path=/`:                       `Set-Cookie: [redacted]`,
		`Authorization: Digest user="ana", response="6629"`: `Authorization: Digest [redacted]`,
		`password: hunter`:                                  `password: [redacted]`,
		`{"password":"two \"quoted\" words"}`:               `{"password":"[redacted]"}`,
		`postgres://ana:p@ss@localhost/db`:                  `postgres://ana:[redacted]@localhost/db`,
		`got dzt_ABCDEFGHIJKLMNOPQRSTUVWXYZ.`:               `got [redacted].`,
		`got eyJhbGciOiJub25l.eyJzdWIiOiJhbmEi.c2ln`:        `got [redacted]`,
		`no such key sk_test_madeUpForThis`:                 `no such key [redacted]`,
	} {
		assert.Equal(t, want, redacted(new(Secrets), text))
	}
}

func TestKnownSecretsAreBlankedInAnyForm(t *testing.T) {
	t.Setenv("ACME_API_KEY", "from-the-environment")
	t.Setenv("POSTGRES_PASSWORD", "postgres")
	var s Secrets
	s.AddHeaders(http.Header{
		"Authorization": {"Bearer a/b+c=d&e", "Basic " + base64.StdEncoding.EncodeToString([]byte("client:open:sesame"))},
		"Cookie":        {`theme=dark; sid="crumbs-1"`},
		"Set-Cookie":    {"sid=crumbs%2D2; Domain=localhost"},
		"User-Agent":    {"acme-sync"},
	})
	s.AddCredential("X-Tenant", "tenant-42")
	s.AddCommand("DB_PASSWORD=swordfish node server.js")
	for _, secret := range []string{"a/b+c=d&e", "a%2Fb%2Bc%3Dd%26e", `a/b+c=d\u0026e`, `a\/b+c=d&e`, "open:sesame", "crumbs-1", "crumbs-2", "tenant-42", "swordfish", "from-the-environment"} {
		assert.Equal(t, "saw [redacted] here", redacted(&s, "saw "+secret+" here"))
	}
	const harmless = "the client acme-sync is dark on localhost, with postgres"
	assert.Equal(t, harmless, redacted(&s, harmless))
}

func TestWhatIsNoSecretStays(t *testing.T) {
	for _, text := range []string{
		"Send the token that start gives, as in Authorization: Bearer. For a server of your own, give its real credentials under server.users",
		"could not get a token: connection refused", "refreshing the token: 503", "SyntaxError: Unexpected token '<'", "use bearer authentication",
		"Authorization: Bearer undefined", `{"token":null}`, `{"access_token":"{{token}}"}`, "http://127.0.0.1:8080/v1",
		"deadzone run token-expiry --seed 7 --client 'API_TOKEN=$API_TOKEN node adapter.js --no-session --fast'",
		"the key was 7f3a9c and is now c019aa", "Idempotency-Key: 462daed6-e929",
	} {
		assert.Equal(t, text, redacted(new(Secrets), text))
	}
}
