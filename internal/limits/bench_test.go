//go:build linux && bench

package limits

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/internal/testenv"
)

// Eight times the size would cost a quadratic parser 64 times as much.
func TestBenchAwkwardFilesCostInProportion(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(awkward)) {
		small, large := list(t, awkward[name](mib/8)), list(t, awkward[name](mib))
		t.Logf("%-18s 128 KiB: %4d ms, %3d MiB   1 MiB: %4d ms, %3d MiB", name, small.cpu.Milliseconds(), small.peakMiB, large.cpu.Milliseconds(), large.peakMiB)
		assert.Zero(t, large.status, "%s: %.300s", name, large.output)
		assert.Less(t, large.cpu, 16*small.cpu, name)
		assert.Less(t, large.peakMiB, 8*small.peakMiB, name)
	}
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
