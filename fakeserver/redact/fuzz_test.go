package redact

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A credential never survives, whatever it holds and whatever is printed around it.
func FuzzRedact(f *testing.F) {
	f.Add("saw ", "/+= \"é&", " here")
	f.Add("token: x\npassword=\"", "", "\"")
	f.Fuzz(func(t *testing.T, before, middle, after string) {
		const mark = "Zq8w7e6r5t"
		if strings.Contains(before+after, mark) {
			return
		}
		secret := mark + middle + mark
		quoted, err := json.Marshal(secret)
		require.NoError(t, err)
		for _, form := range []string{secret, url.QueryEscape(secret), string(quoted)} {
			var known Secrets
			known.AddHeader("Authorization", "Bearer "+secret)
			require.NotContains(t, known.Blanker()(before+form+after), mark)
			require.NotContains(t, redacted(&known, before+form+after), mark)
		}
		for _, labelled := range []string{`{"password":` + string(quoted) + `}`, "GET /v1?access_token=" + url.QueryEscape(secret), "Authorization: Bearer " + mark} {
			require.NotContains(t, redacted(new(Secrets), labelled+"\n"+after), mark)
		}
	})
}
