package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
)

func runProxyCommand(ctx context.Context, out io.Writer, args ...string) error {
	cmd := proxyCommand()
	cmd.SetArgs(args)
	cmd.SetOut(out)
	cmd.SetErr(io.Discard)
	return cmd.ExecuteContext(ctx)
}

func TestProxyTakesToxiproxysCommandLine(t *testing.T) {
	t.Setenv("TOXIPROXY_AUTH_TOKEN", "sesame\n")
	t.Setenv("LOG_LEVEL", "info")
	config := filepath.Join(t.TempDir(), "proxies.json")
	require.NoError(t, os.WriteFile(config, []byte(`[{"name":"db","upstream":"127.0.0.1:1"}]`), 0o600))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	log, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer out.Close()
		ended <- runProxyCommand(ctx, out, "-host", "localhost", "--port=0", "-config="+config, "-seed", "-7", "-proxy-metrics")
	}()
	var listening []string
	for lines := bufio.NewScanner(log); listening == nil && lines.Scan(); {
		listening = regexp.MustCompile(`address=(\S+) seed=-7`).FindStringSubmatch(lines.Text())
	}
	require.NotNil(t, listening)
	go func() { _, _ = io.Copy(io.Discard, log) }()

	for token, want := range map[string]string{"sesame": `proxy="db"`, "other": "invalid auth token"} {
		_, body := testinput.Call(t, http.MethodGet, "http://"+listening[1]+"/metrics", "", "Authorization", "Bearer "+token)
		assert.Contains(t, body, want)
	}
	stop()
	assert.NoError(t, <-ended)
}

func TestProxyRefusesToStart(t *testing.T) {
	for want, args := range map[string][]string{
		"missing.json":    {"-config", "missing.json"},
		"unknown flag":    {"--hots", "localhost"},
		"unknown command": {"proxies.json"},
		"scheme":          {"--allow-origin", "localhost:5173"},
		"invalid port":    {"-port", "99999"},
	} {
		assert.ErrorContains(t, runProxyCommand(t.Context(), io.Discard, args...), want)
	}
}
