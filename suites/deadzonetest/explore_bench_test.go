//go:build bench

package deadzonetest

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/explore"
	"github.com/deadzone/deadzone/suites/report"
)

func perSecond(p explore.Progress) float64 { return float64(p.Runs()) / p.Elapsed.Seconds() }

// counting notes when each run ends, and stops the search after the last that is wanted.
type counting struct {
	*suites.Suite
	wanted int
	stop   func()

	mu    sync.Mutex
	ended []time.Time
}

func (c *counting) Run(ctx context.Context, scenario *scenarios.Scenario, seed int64) report.Result {
	result := c.Suite.Run(ctx, scenario, seed)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended = append(c.ended, time.Now()); len(c.ended) == c.wanted {
		c.stop()
	}
	return result
}

// realPerSecond times runs only while a hundred are under way. The start, and the
// wait for the last and longest, would make real processes look slower than they are.
func realPerSecond(t *testing.T, cfg config.Config, runs int) float64 {
	const warmUp = suites.DefaultParallel
	binary := testenv.Deadzone(t)
	target := refends.WithServer(suites.Target{Config: cfg, Client: refends.Client(binary)}, binary)
	search := explore.New(target, explore.Options{Subjects: []scenarios.Subject{scenarios.Client}, Seed: 1})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	engine := &counting{Suite: suites.Open(ctx, target, search.Samples(), suites.Options{BriefPasses: true}), wanted: warmUp + runs, stop: stop}
	defer engine.Close()
	require.Zero(t, search.Run(ctx, engine).ExitStatus())
	return float64(runs) / engine.ended[warmUp+runs-1].Sub(engine.ended[warmUp-1]).Seconds()
}

// Both sides run the same client scenarios on the reference pair.
func TestBenchSimulationAgainstRealProcesses(t *testing.T) {
	for _, c := range []struct {
		name     string
		timing   config.ClientTiming
		realRuns int
	}{
		{"advised timing", config.ClientTiming{PollMS: 500}, 500},
		{"backoff of 1 to 4 s, timeout of 5 s", config.ClientTiming{RetryMinMS: new(1000), RetryMaxMS: new(4000), TimeoutMS: new(5000), PollMS: 500}, 200},
		{"the outbox's own defaults", config.ClientTiming{RetryMinMS: new(1000), RetryMaxMS: new(60_000), TimeoutMS: new(30_000), PollMS: 500}, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg := config.Config{Client: config.Client{Timing: c.timing}}
			r, simulated, err := Simulation{Client: refadapter.New, Config: cfg, Runs: testenv.Runs(1000), Seed: 1}.search(t, false)
			require.NoError(t, err)
			require.Zero(t, r.ExitStatus())
			real := realPerSecond(t, cfg, testenv.Runs(c.realRuns))
			t.Logf("simulated: %.0f scenarios a second; real processes: %.1f; ratio %.0f", perSecond(simulated), real, perSecond(simulated)/real)
		})
	}
}

// liveHeap is the least of a few readings, which leaves out the scenarios under way.
func liveHeap() (least uint64) {
	least = 1 << 63
	for range 10 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		least = min(least, stats.HeapAlloc)
	}
	return least
}

func TestBenchMemoryOverALongSearch(t *testing.T) {
	const quarters = 4
	runs := testenv.Runs(40_000)
	sim := specimen("minimal")
	target, subjects, err := sim.target()
	require.NoError(t, err)
	search := explore.New(target, explore.Options{Subjects: subjects, Runs: runs + runs/20, Seed: 1, Parallel: 2 * runtime.GOMAXPROCS(0)})

	var heaps []uint64
	require.NoError(t, sim.withEngine(t, target, search.Samples(), func(engine *simulator) {
		status := make(chan int)
		go func() { status <- search.Run(engine.ctx, engine).ExitStatus() }()
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case status := <-status:
				assert.Zero(t, status)
				return
			case <-ticks:
			}
			if p := search.Progress(); len(heaps) < quarters && p.Runs() >= (len(heaps)+1)*runs/quarters {
				heaps = append(heaps, liveHeap())
				t.Logf("after %d scenarios, at %.0f a second: %.1f MB live", p.Runs(), perSecond(p), float64(heaps[len(heaps)-1])/1e6)
			}
		}
	}))
	require.Len(t, heaps, quarters)
	assert.Less(t, float64(heaps[3]), 1.25*float64(heaps[1]), "memory grows in the second half")
}
