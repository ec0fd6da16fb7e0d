//go:build linux && bench

package limits

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/internal/testinput"
)

// inProportion compares a job with one ten times its size, which would cost a quadratic program 100 times as much.
func inProportion(t *testing.T, name string, size int, job func(size int) outcome) {
	small, large := job(size/10), job(size)
	t.Logf("%-18s %8d: %4d ms, %3d MiB   %9d: %4d ms, %3d MiB", name, size/10, small.cpu.Milliseconds(), small.peakMiB, size, large.cpu.Milliseconds(), large.peakMiB)
	assert.LessOrEqual(t, large.status, 0, "%s: %.300s", name, large.output)
	assert.Less(t, large.cpu, 20*small.cpu, name)
	assert.Less(t, large.peakMiB, 10*small.peakMiB, name)
}

func TestBenchAwkwardFilesCostInProportion(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(awkward)) {
		inProportion(t, name, mib, func(size int) outcome { return list(t, awkward[name](size)) })
	}
}

// padder is an adapter that prints a line of $1 bytes, and a log ten times as long, before it hands over to the reference.
const padder = `head -c $1 /dev/zero | tr '\0' x; echo; yes chatter | head -c ${1}0 >&2; exec "$2" adapter`

func TestBenchOtherInputsCostInProportion(t *testing.T) {
	testenv.Program(t, "curl")
	inProportion(t, "unrolled steps", 100_000, func(n int) outcome { return list(t, fmt.Sprintf("steps: [write: {name: w, count: %d}]", n)) })
	inProportion(t, "a line and a log", 15*mib, func(n int) outcome {
		return run(t, capped(t, map[string]string{"a.sh": padder}, "run", "clean", "--client", fmt.Sprintf("sh a.sh %d %q", n, testenv.Deadzone(t))))
	})
	inProportion(t, "a write", 4*mib, func(n int) outcome {
		return run(t, capped(t, map[string]string{"s.yaml": fmt.Sprintf("steps: [write: {name: a, pad: %d}]", n)}, "run", "s.yaml"))
	})
	inProportion(t, "a probe's output", 60*mib, func(n int) outcome {
		config := fmt.Sprintf(`server:
  command: '%q serve --port $PORT --db $DEADZONE_DIR/db'
  users: {Authorization: Bearer test-ana}
  write: {path: /v1/mutations, body: '{"entity":"{{entity}}","type":"t","payload":{{payload}}}'}
  effects:
    command: |
      yes chatter | head -c %d
      curl -s --noproxy '*' -H 'Authorization: Bearer test-ana' $DEADZONE_URL/v1/mutations`, testenv.Deadzone(t), n)
		return run(t, capped(t, map[string]string{"deadzone.yaml": config}, "run", "replay"))
	})
	inProportion(t, "a report", 100*mib, func(n int) outcome {
		cmd := capped(t, nil, "report", "run.json")
		file, err := os.Create(filepath.Join(cmd.Dir, "run.json"))
		require.NoError(t, err)
		defer file.Close()
		// It is written in pieces, since a child's peak memory starts at its parent's.
		result := `{"scenario":"s","verdict":"pass","timeline":[` + strings.Repeat(`{"at_ms":1.5,"lane":"client","text":"accepts a write to one of the shipments"},`, 1000) + "{}]}"
		fmt.Fprint(file, `{"format":1,"results":[`, result)
		for range n / len(result) {
			fmt.Fprint(file, ",", result)
		}
		fmt.Fprint(file, "]}")
		return run(t, cmd)
	})
	inProportion(t, "a proxy config", mib, func(n int) outcome {
		proxy := `{"name": "p¤", "upstream": "127.0.0.1:1", "enabled": false, "toxics": [{"type": "latency", "attributes": {"latency": "1"}}]},` + "\n"
		_, stop := serve(t, 1, "proxy", "--port", "0", "--config", testinput.File(t, "proxies.json", fill(n, "[", proxy, "]")))
		return stop()
	})
	inProportion(t, "a script", mib, func(n int) outcome {
		_, stop := serve(t, 2, "fake", "--port", "0", "--control-port", "0", testinput.File(t, "s.yaml", fill(n, "faults:\n", "- {path: /p¤, status: 503}\n", "")))
		return stop()
	})
}

func TestBenchAProbeThatHangsEndsItsScenario(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	config := fmt.Sprintf("server: {url: %q, write: {path: /orders, body: '{{tracer}}'}, effects: {command: sleep 600}}", server.URL)
	run(t, capped(t, map[string]string{"deadzone.yaml": config}, "run", "replay")).refused(t, "did not end within 30s", 100)
}

func TestBenchTheJournalStopsGrowing(t *testing.T) {
	urls, stop := serve(t, 2, "fake", "--port", "0", "--control-port", "0", "--journal", "1000000")
	const requests = 30_000
	body := bytes.Repeat([]byte("crate "), 3000)
	for range requests {
		call(t, "POST", urls[0], body)
	}
	kept := strings.Count(call(t, "GET", urls[1]+"/journal", nil), `"received"`)
	served := stop()
	t.Logf("kept %d of %d attempts in %d MiB", kept, requests, served.peakMiB)
	assert.InDelta(t, 4000, kept, 500)
	assert.Less(t, served.peakMiB, int64(600))
}

// looper is an adapter that polls without pause from its start, and never sends a write.
const looper = `
read -r line
url=${line#*'"url":"'} url=${url%%'"'*}
curl -s --noproxy '*' "$url/poll?[1-60000]" >/dev/null
`

func TestBenchAHotLoopEndsItsScenario(t *testing.T) {
	testenv.Program(t, "curl")
	files := map[string]string{"adapter.sh": looper, "deadzone.yaml": "{client: {timing: {start_ms: 120000}}, server: {stand_in: {}}}"}
	looped := run(t, capped(t, files, "run", "clean", "--client", "sh adapter.sh"))
	t.Logf("%v of processor time, %d MiB", looped.cpu, looped.peakMiB)
	assert.Equal(t, 2, looped.status)
	assert.Contains(t, looped.output, "limit of 50000 requests")
	assert.Less(t, looped.peakMiB, int64(600))
}
