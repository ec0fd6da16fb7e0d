//go:build bench && linux

// Package benchmark runs `deadzone proxy` beside Toxiproxy and HAProxy, each a
// process of its own, under the same load on loopback.
package benchmark

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
)

// A relay is a running peer. Without one, addr is the upstream itself.
type relay struct {
	addr    string
	process procfs.Proc
	control *toxiproxy.Proxy
}

type peer struct {
	name  string
	start func(t *testing.T, upstream string) relay
}

var direct = peer{"no proxy", func(_ *testing.T, upstream string) relay { return relay{addr: upstream} }}

func deadzonePeer(t *testing.T) peer {
	return withToxiproxyAPI("deadzone", cmp.Or(os.Getenv("DEADZONE_BIN"), testenv.Deadzone(t)), "proxy")
}

func toxiproxyPeer(t *testing.T) peer {
	return withToxiproxyAPI("Toxiproxy", goCommand(t, "tool", "-n", "github.com/Shopify/toxiproxy/v2/cmd/server"))
}

func withToxiproxyAPI(name string, command ...string) peer {
	return peer{name, func(t *testing.T, upstream string) relay {
		api := freeAddr(t)
		host, port, _ := net.SplitHostPort(api)
		process := launch(t, api, append(command, "-host", host, "-port", port)...)
		control, err := toxiproxy.NewClient(api).CreateProxy("bench", "127.0.0.1:0", upstream)
		require.NoError(t, err)
		return relay{control.Listen, process, control}
	}}
}

func haproxyPeer(name, options string) peer {
	const config = `global
  maxconn 3000
defaults
  mode tcp
  timeout connect 5s
  timeout client 1m
  timeout server 1m
  %s
listen bench
  bind %s
  server upstream %s
`
	return peer{name, func(t *testing.T, upstream string) relay {
		addr, file := freeAddr(t), filepath.Join(t.TempDir(), "haproxy.cfg")
		require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, config, options, addr, upstream), 0o600))
		return relay{addr: addr, process: launch(t, addr, testenv.Program(t, "haproxy"), "-db", "-f", file)}
	}}
}

// launch discards the process's log, and returns once it accepts on addr.
func launch(t *testing.T, addr string, command ...string) procfs.Proc {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	require.Eventually(t, func() bool {
		c, err := net.Dial("tcp", addr)
		return err == nil && c.Close() == nil
	}, 30*time.Second, 5*time.Millisecond)
	process, err := procfs.NewProc(cmd.Process.Pid)
	require.NoError(t, err)
	return process
}

// usage is the CPU seconds and resident bytes of the relay's process.
func (r relay) usage(t *testing.T) (cpu, resident float64) {
	if r.process.PID == 0 {
		return 0, 0
	}
	stat, err := r.process.Stat()
	require.NoError(t, err)
	memory, err := r.process.ProcSMapsRollup()
	require.NoError(t, err)
	return stat.CPUTime(), float64(memory.Rss)
}

func (r relay) delay(t *testing.T, stream string, d time.Duration) {
	_, err := r.control.AddToxic("delay", "latency", stream, 1, toxiproxy.Attributes{"latency": d.Milliseconds()})
	require.NoError(t, err)
}

func freeAddr(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

func goCommand(t *testing.T, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}
