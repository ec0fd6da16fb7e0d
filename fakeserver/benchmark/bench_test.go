//go:build bench && linux

// Package benchmark runs `deadzone fake` beside WireMock, each a process of its
// own, under the same load on loopback.
package benchmark

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
)

var (
	warmUp = flag.Duration("warm-up", 30*time.Second, "load on WireMock before it is measured, for its compiler")
	window = flag.Duration("window", time.Second, "length of one measurement")
)

const rounds = 5

// A peer is a running server that is set up through a JSON API.
type peer struct {
	name, url, setUpURL string
	pid                 int
	startup             time.Duration
	stop                func()
}

func startDeadzone(t *testing.T, flags ...string) peer {
	cmd := exec.Command(testenv.Deadzone(t), append([]string{"fake", "--port=0", "--control-port=0"}, flags...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	began := time.Now()
	require.NoError(t, cmd.Start())
	p := peer{name: "deadzone", pid: cmd.Process.Pid, stop: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	t.Cleanup(p.stop)
	_, err = fmt.Fscanf(bufio.NewReader(out), "fake %s\ncontrol %s\n", &p.url, &p.setUpURL)
	require.NoError(t, err)
	p.startup, p.setUpURL = time.Since(began), p.setUpURL+"/script"
	return p
}

func startWireMock(t *testing.T, name, jar string, flags ...string) peer {
	w := testenv.StartWireMock(t, jar, append(flags, "--no-request-journal")...)
	return peer{name, w.URL, w.URL + "/__admin/mappings", w.PID, w.Startup, w.Stop}
}

func (p peer) setUp(t *testing.T, format string, args ...any) peer {
	resp, err := http.Post(p.setUpURL, "application/json", strings.NewReader(fmt.Sprintf(format, args...)))
	require.NoError(t, err)
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	require.Less(t, resp.StatusCode, 300, "%s", answer)
	return p
}

func (p peer) usage(t *testing.T) (cpuSeconds, residentMB float64) {
	process, err := procfs.NewProc(p.pid)
	require.NoError(t, err)
	stat, err := process.Stat()
	require.NoError(t, err)
	return stat.CPUTime(), float64(stat.ResidentMemory()) / 1e6
}

func TestBenchFake(t *testing.T) {
	jar := testenv.WireMockJar(t)
	const orders = `"request": {"method": "POST", "urlPath": "/orders"}`

	t.Run("start-up", func(t *testing.T) {
		var ours, theirs []float64
		started := func(p peer) float64 {
			p.stop()
			return p.startup.Seconds() * 1e3
		}
		for range rounds {
			ours, theirs = append(ours, started(startDeadzone(t))), append(theirs, started(startWireMock(t, "WireMock", jar)))
		}
		tabulate("start-up", "ms", []peer{{name: "deadzone"}, {name: "WireMock"}}, [][]float64{ours, theirs})
	})
	t.Run("scripted", func(t *testing.T) {
		compare(t, "scripted replies",
			startDeadzone(t).setUp(t, `{"canned": [{"method": "POST", "path": "/orders", "status": 201, "body": %q}]}`, replyBody),
			startWireMock(t, "WireMock", jar).setUp(t, `{%s, "response": {"status": 201, "headers": {"Content-Type": "application/json"}, "body": %q}}`, orders, replyBody))
	})
	// By default WireMock opens a connection for each request that it proxies.
	for name, flags := range map[string][]string{"proxied": nil, "proxied-reusing-connections": {"--disable-connection-reuse=false"}} {
		t.Run(name, func(t *testing.T) {
			upstream := serveUpstream(t)
			compare(t, name, startDeadzone(t, "--upstream", upstream),
				startWireMock(t, "WireMock", jar, flags...).setUp(t, `{%s, "response": {"proxyBaseUrl": %q}}`, orders, upstream))
		})
	}
}

// compare warms both peers, then loads them in turn, round after round.
func compare(t *testing.T, name string, ours, theirs peer) {
	load(t, theirs.url, *warmUp)
	load(t, ours.url, *window)
	peers := []peer{ours, theirs}
	rates, costs, memory := make([][]float64, len(peers)), make([][]float64, len(peers)), make([][]float64, len(peers))
	for range rounds {
		for i, p := range peers {
			before, _ := p.usage(t)
			requests, took := load(t, p.url, *window)
			after, resident := p.usage(t)
			rates[i], costs[i], memory[i] = append(rates[i], requests/took/1e3), append(costs[i], (after-before)/requests*1e6), append(memory[i], resident)
		}
	}
	tabulate(name, "thousand/s", peers, rates)
	tabulate(name, "CPU µs each", peers, costs)
	tabulate(name, "MB resident after load", peers, memory)
}

// tabulate prints medians, and the first peer's advantage over the other.
func tabulate(name, unit string, peers []peer, samples [][]float64) {
	fmt.Printf("%s, %s\n", name, unit)
	for i, p := range peers {
		fmt.Printf("  %-10s %8.1f  (%.1f to %.1f)\n", p.name, testenv.Median(samples[i]), slices.Min(samples[i]), slices.Max(samples[i]))
	}
	advantage := testenv.Median(samples[1]) / testenv.Median(samples[0])
	if strings.HasSuffix(unit, "/s") {
		advantage = 1 / advantage
	}
	fmt.Printf("  deadzone's advantage %.2fx\n", advantage)
}
