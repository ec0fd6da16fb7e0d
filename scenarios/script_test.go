package scenarios_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

func loadScript(t *testing.T, text string) (scenarios.Script, error) {
	return scenarios.LoadScript(testinput.File(t, "script", text))
}

func TestAScriptReadsAlikeInYAMLAndJSON(t *testing.T) {
	want := fakeserver.Config{
		Upstream: "http://127.0.0.1:3000/api", Seed: 7, CORS: true,
		Auth:    fakeserver.Auth{Path: "/login", Rotate: true},
		Dialect: dialect.Dialect{Key: dialect.Key{JSON: "id"}},
		Canned:  []fakeserver.Canned{{Path: "/me", Query: map[string]string{"v": "1.10"}, Wording: dialect.Wording{Body: "{\"é😀\": \"a/b\"}\n"}}},
		Faults:  []fakeserver.Fault{{Write: "any", Times: fakeserver.Always, Do: fakeserver.DoDelay, For: fakeserver.Duration(time.Second)}},
	}
	for _, text := range []string{`
upstream: http://127.0.0.1:3000/api
seed: 7
cors: true
auth: {token_path: /login}
rotate_tokens: true
key: {json: id}
canned:
  - path: /me
    query: {v: 1.10}
    body: |
      {"é😀": "a/b"}
faults:
  - {write: any, times: always, do: delay, for: 1s}
`, `{"upstream":"http:\/\/127.0.0.1:3000\/api","seed":7.0,"cors":true,"auth":{"token_path":"/login"},"rotate_tokens":true,"key":{"json":"id"},
	"canned":[{"path":"/me","query":{"v":"1.10"},"body":"{\"\u00e9\ud83d\ude00\": \"a/b\"}\n"}],
	"faults":[{"write":"any","times":"always","do":"delay","for":"1s"}]}`} {
		script, err := loadScript(t, text)
		require.NoError(t, err)
		assert.Equal(t, want, script.Config())
	}
}

func TestAWholeNumberMayHaveAPoint(t *testing.T) {
	script, err := loadScript(t, `{"faults": [{"status": 503.0, "times": 2.0}]}`)
	require.NoError(t, err)
	assert.Equal(t, []fakeserver.Fault{{Times: 2, Wording: dialect.Wording{Status: 503}}}, script.Config().Faults)
}

func TestAMistakeInAScriptHasItsPosition(t *testing.T) {
	for text, want := range map[string]string{
		"# to come":                                     "script: the script sets nothing",
		"fualts: []":                                    `script:1:1: unknown field of the file: "fualts"; did you mean "faults"?`,
		"cors: true\nupstream: localhost:3000":          "script:2:11: the upstream is not an http or https URL",
		"faults:\n  - status: 503\n  - do: delay":       "script:3:5: delay needs a duration",
		"faults:\n  - {write: a, do: hold}":             "script:2:5: write is any, or a tracer",
		"canned:\n  - {path: orders}":                   "script:2:5: path begins with /",
		"canned:\n  - {body: {id: 1}}":                  "script:2:12: body takes a single value",
		"auth:\n  token_reply: ok":                      "script:2:3: token_reply needs {{token}}",
		"{\"faults\": [\n  {\"do\": \"drop-replay\"}]}": `script:2:10: unknown value of do: "drop-replay"; did you mean "drop-reply"?`,
	} {
		_, err := loadScript(t, text)
		assert.ErrorContains(t, err, want)
	}
}

// An error lies within the file, and a fake takes every line of a script that is accepted.
func FuzzScript(f *testing.F) {
	f.Add("seed: 7\nkey: {json: id}\nauth: {token_path: /login}\ncanned: [{path: /me/*, query: {v: 1}, body: x}]\nfaults:\n- {write: any, times: always, do: delay, for: 1s}")
	f.Add(`{"upstream":"http://127.0.0.1:3000/api", /* one */ "faults":[{"status":429,"headers":{"Retry-After":"1"},"chance":0.5}]}`)
	fake, err := fakeserver.Start(fakeserver.Config{})
	require.NoError(f, err)
	f.Cleanup(fake.Close)
	f.Fuzz(func(t *testing.T, text string) {
		var script scenarios.Script
		if err := strictyaml.Decode("script", []byte(text), &script); err != nil {
			testinput.RequirePlaced(t, err, "script", text)
			return
		}
		fake.Reset()
		require.NoError(t, script.AddTo(fake))
		require.Len(t, fake.Faults(), len(script.Faults))
	})
}
