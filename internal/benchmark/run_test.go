//go:build bench && linux

package benchmark

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

func median(values []time.Duration) time.Duration {
	return testenv.Median(values).Round(100 * time.Microsecond)
}

// The contract's waits in lost-ack are the client's one backoff and the quiet
// period. Only the shortest backoff that it is advised is taken off.
func TestBenchOneVerdict(t *testing.T) {
	const required = (20 + 200 + 500) * time.Millisecond
	jar := testenv.WireMockJar(t)
	var overheads, startups []time.Duration
	for range 7 {
		overheads = append(overheads, run(t, "lost-ack").took-required)
		wiremock := testenv.StartWireMock(t, jar)
		wiremock.Stop()
		startups = append(startups, wiremock.Startup)
	}
	ours, theirs := median(overheads), median(startups)
	t.Logf("lost-ack costs %s beyond its %s of required waits; WireMock starts in %s; ratio %.3f (target: under 0.2)", ours, required, theirs, float64(ours)/float64(theirs))
}

func TestBenchCatalog(t *testing.T) {
	t.Logf("the whole catalog: %s", run(t))
	for _, subject := range []scenarios.Subject{scenarios.Client, scenarios.Server} {
		var names []string
		for _, s := range scenarios.Catalog(subject) {
			names = append(names, s.Name)
		}
		all := run(t, names...)
		slowest := slices.MaxFunc(all.report.Results, func(a, b report.Result) int { return int(a.DurationMS - b.DurationMS) })
		alone := run(t, slowest.Scenario)
		t.Logf("%d %s scenarios: %s; %s alone: %s; ratio %.2f (target: 1.5, and under 200 MB)", len(names), subject, all, slowest.Scenario, alone, float64(all.took)/float64(alone.took))
	}
}

// Each input is run at two sizes, a factor of ten apart, to show how the cost grows.
func TestBenchLargeInputs(t *testing.T) {
	for _, n := range []int{100, 1000} {
		dir := t.TempDir()
		for i := range n {
			scenarioFile(t, dir, fmt.Sprint("s", i), "steps: [fault: {write: a, do: drop-reply}, write: a]")
		}
		t.Logf("%d scenario files: list %s; run %s", n, timed(t, "list", dir), run(t, dir))
	}
	for _, n := range []int{1000, 10_000} {
		client := fmt.Sprintf("start: {offline: true}\nsteps: [write: {name: w, count: %d, entities: 70}, network: online]", n)
		server := fmt.Sprintf("subject: server\nsteps: [send: {write: w, count: %d}, send: 'w#']", n)
		t.Logf("%d writes: queued by the client %s; sent and replayed to the server %s",
			n, run(t, scenarioFile(t, t.TempDir(), "queued", client)), run(t, scenarioFile(t, t.TempDir(), "sent", server)))
	}
	for _, mb := range []int{1, 10} {
		text := fmt.Sprintf("start: {cap_bytes: 100000000, timeout_ms: 3000}\nsteps: [fault: {write: a, do: drop-reply}, write: {name: a, pad: %d}]\nexpect: {a: {applied: 1}}", mb<<20)
		t.Logf("a lost ack on a %d MB write, with 3.2 s of quiet: %s", mb, run(t, scenarioFile(t, t.TempDir(), "large", text)))
	}
}
