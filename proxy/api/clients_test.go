package api_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/proxy/api"
)

func TestGoClient(t *testing.T) {
	client, upstream := toxiproxy.NewClient(newServer(t, api.Options{}).url), echoServer(t)
	p, err := client.CreateProxy("echo", "localhost:0", upstream)
	require.NoError(t, err)
	assert.Equal(t, "hello", echo(p.Listen))

	_, err = p.AddToxic("", "limit_data", "", 1, toxiproxy.Attributes{"bytes": 2})
	require.NoError(t, err)
	assert.Equal(t, "he", echo(p.Listen))
	_, err = p.UpdateToxic("limit_data_downstream", -1, toxiproxy.Attributes{"bytes": 4})
	require.NoError(t, err)

	p, err = client.Proxy("echo")
	require.NoError(t, err)
	require.NoError(t, p.Disable())
	assert.Contains(t, echo(p.Listen), "refused")
	require.NoError(t, p.Enable())
	assert.Equal(t, "hell", echo(p.Listen), "toxics outlast a disable")

	require.NoError(t, client.ResetState())
	assert.Equal(t, "hello", echo(p.Listen))
	assert.EqualError(t, p.RemoveToxic("limit_data_downstream"), "HTTP 404: toxic not found")

	populated, err := client.Populate([]toxiproxy.Proxy{{Name: "second", Listen: "127.0.0.1:0", Upstream: upstream, Enabled: true}})
	require.NoError(t, err)
	assert.Equal(t, "hello", echo(populated[0].Listen))
	require.NoError(t, p.Delete())
	all, err := client.Proxies()
	require.NoError(t, err)
	assert.Len(t, all, 1)
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%v: %s%s", command, out, &stderr)
	return strings.TrimSpace(string(out))
}

func TestCLI(t *testing.T) {
	s := newServer(t, api.Options{})
	binary := run(t, "", "go", "tool", "-n", "github.com/Shopify/toxiproxy/v2/cmd/cli")
	cli := func(args string) string {
		return run(t, "", append([]string{binary, "--host", s.url}, strings.Fields(args)...)...)
	}
	cli("create -l 127.0.0.1:0 -u " + echoServer(t) + " echo")
	addr := strings.Fields(cli("list"))[1]

	cli("toxic add -n cut -t limit_data -a bytes=2 echo")
	assert.Equal(t, "he", echo(addr))
	cli("toxic update -n cut -a bytes=3 echo")
	assert.Equal(t, "hel", echo(addr))
	assert.Contains(t, cli("inspect echo"), "bytes=3")
	cli("toxic remove -n cut echo")
	assert.Equal(t, "hello", echo(addr))
	cli("toggle echo")
	assert.Contains(t, echo(addr), "refused")
	cli("delete echo")
	assert.Empty(t, cli("list"))
}

func TestNpmClient(t *testing.T) {
	node, npm := testenv.Program(t, "node"), testenv.Program(t, "npm")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/npm")))
	if out, err := exec.Command(npm, "ci", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "--fetch-retries=0").CombinedOutput(); err != nil {
		testenv.Missing(t, "toxiproxy-node-client from npm: "+string(out))
	}
	assert.Equal(t, "done", run(t, dir, node, "drive.js", newServer(t, api.Options{}).url, echoServer(t)))
}
