package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/internal/testinput"
)

func TestFake(t *testing.T) { scripts(t, "testdata/fake") }

// startFakeCommand returns the URLs that the command prints.
func startFakeCommand(t *testing.T, args ...string) (fake, control string) {
	printed, out := io.Pipe()
	cmd := fakeCommand()
	cmd.SetArgs(append(args, "--port=0", "--control-port=0"))
	cmd.SetOut(out)
	cmd.SetErr(io.Discard)
	cmd.SilenceUsage = true
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		defer out.Close()
		ended <- cmd.ExecuteContext(ctx)
	}()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-ended)
	})
	var words []string
	for lines := bufio.NewScanner(printed); len(words) < 4 && lines.Scan(); {
		words = append(words, strings.Fields(lines.Text())...)
	}
	require.Len(t, words, 4)
	return words[1], words[3]
}

func TestTheFakesControlAPIRefusesMistakes(t *testing.T) {
	fake, control := startFakeCommand(t)
	assert.Contains(t, fake, "http://127.0.0.1:")
	assert.Contains(t, control, "http://127.0.0.1:")
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"POST", "/script", `{"faults":[{"status":503},{"do":"drop-replay"}]}`, 400, `body:1:33: unknown value of do: "drop-replay"; did you mean "drop-reply"?`},
		{"POST", "/script", `{"faults":[{"do":"hold","time":2}]}`, 400, `did you mean "times"?`},
		{"POST", "/script", `{"faults":[{"do":"hold"}],"upstream":"http://127.0.0.1:1"}`, 400, `unknown field`},
		{"POST", "/script", `{"faults":[{"do":"hold"}`, 400, "body:1:"},
		{"POST", "/script", ``, 400, `needs "faults" or "canned"`},
		{"POST", "/script", strings.Repeat(" ", 1<<20+1), 413, "limit of 1 MiB"},
		{"POST", "/release", `{"write":"a"}`, 400, "body:1:10: write is any, or a tracer"},
		{"POST", "/drop", `{"write":""}`, 400, "write is any, or a tracer"},
		{"POST", "/drop?write=any", ``, 400, "takes no query"},
		{"POST", "/heal", `{"write":"any"}`, 400, "unknown field"},
		{"POST", "/token", `{}`, 400, `needs "user"`},
		{"POST", "/wait", `{}`, 400, `needs "until"`},
		{"POST", "/wait", `{"until":"held","timeout":500}`, 400, "with a unit"},
		{"POST", "/wait", `{"until":"held","timeout":"-1s"}`, 400, "negative"},
		{"POST", "/wait", `{"until":"fired","count":2}`, 400, "takes no count"},
		{"POST", "/wait", `{"until":"held","timeout":"1ms"}`, 409, "0 held, not 1: gave up after 1ms"},
		{"POST", "/rest", ``, 404, `did you mean "/reset"?`},
		{"GET", "/reset", ``, 405, "takes POST"},
		{"GET", "/ca.pem", ``, 404, "without --tls"},
	} {
		status, body := testinput.Call(t, c.method, control+c.path, c.body)
		var failure struct{ Error string }
		require.NoError(t, json.Unmarshal([]byte(body), &failure))
		assert.Equal(t, c.status, status, c.want)
		assert.Contains(t, failure.Error, c.want)
	}
	_, faults := testinput.Call(t, "GET", control+"/faults", "")
	assert.JSONEq(t, "[]", faults, "no refused call left anything behind")
}

func TestTheFakesControlAPIKeepsPagesAndForeignNamesOut(t *testing.T) {
	_, control := startFakeCommand(t, "--allow-host", "fake.test", "--allow-origin", "http://localhost:5173", "--cors")
	for header, want := range map[[2]string]int{
		{"Origin", "http://other.test"}:     403,
		{"Origin", "http://localhost:5173"}: 200,
		{"Host", "other.test"}:              403,
		{"Host", "fake.test"}:               200,
	} {
		status, _ := testinput.Call(t, "POST", control+"/reset", "", header[:]...)
		assert.Equal(t, want, status, header)
	}
}

func TestAnyTextInJSONIsTheTextThatIsSent(t *testing.T) {
	fake, control := startFakeCommand(t)
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("\"'\\/#:,-{}[]&*!|>%@ \t\r\n\u0085\u2028\ufeffa0")))).Draw(rt, "body")
		script, err := json.Marshal(map[string]any{"faults": []any{map[string]any{"status": 200, "body": text}}})
		require.NoError(rt, err)
		status, complaint := testinput.Call(rt, "POST", control+"/script", string(script))
		require.Equal(rt, 200, status, complaint)
		_, body := testinput.Call(rt, "GET", fake, "")
		require.Equal(rt, text, body)
	})
}

func TestTheFakeTrustsTheUpstreamCAThatItIsGiven(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	fake, _ := startFakeCommand(t, "--upstream", server.URL, "--upstream-ca", ca)
	status, _ := testinput.Call(t, "POST", fake, "")
	assert.Equal(t, http.StatusCreated, status)
}

func TestTheFakesFlagsOverrideItsScript(t *testing.T) {
	file := filepath.Join(t.TempDir(), "fake.yaml")
	require.NoError(t, os.WriteFile(file, []byte("{upstream: 'http://script.test', seed: 7, cors: true}"), 0o600))
	flags := fakeFlags{host: "::1", controlHost: "::1", given: fakeserver.Config{Buffer: 1, JournalSize: 1}}
	cfg, err := flags.config([]string{file}, func(string) bool { return false })
	require.NoError(t, err)
	assert.Equal(t, []any{"http://script.test", int64(7), true}, []any{cfg.Upstream, cfg.Seed, cfg.CORS})

	flags.given.Upstream = "http://flag.test"
	cfg, err = flags.config([]string{file}, func(string) bool { return true })
	require.NoError(t, err)
	assert.Equal(t, []any{"http://flag.test", int64(0), false}, []any{cfg.Upstream, cfg.Seed, cfg.CORS})
}
