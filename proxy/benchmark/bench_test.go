//go:build bench && linux

package benchmark

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deadzone/deadzone/internal/testenv"
)

const rounds = 5

func TestBenchProxy(t *testing.T) {
	ours, theirs := deadzonePeer(t), toxiproxyPeer(t)
	haproxy := haproxyPeer("HAProxy", "")
	splicing := haproxyPeer("HAProxy with splice", "option splice-request\n  option splice-response")

	compare(t, "bulk-1", bulk(1, 0), ours, theirs, splicing, direct)
	compare(t, "bulk-8", bulk(8, 0), ours, theirs, splicing, direct)
	compare(t, "idle-memory", idleMemory, ours, theirs, haproxy)
	compare(t, "new-connections", newConnections, ours, theirs, haproxy, direct)
	compare(t, "round-trips-64", roundTrips, ours, theirs, haproxy, direct)
	compare(t, "delay-error-10ms", delayError(10*time.Millisecond), ours, theirs)
	compare(t, "delay-error-100ms", delayError(100*time.Millisecond), ours, theirs)
	compare(t, "bulk-under-10ms", bulk(1, 10*time.Millisecond), ours, theirs)
}

// compare measures the peers in turn, round after round, each time in a new
// process. It prints medians, and the first peer's advantage over each other.
func compare(t *testing.T, name string, measure func(*testing.T, peer) figures, peers ...peer) {
	t.Run(name, func(t *testing.T) {
		samples := map[string]map[string][]float64{} // by unit, then peer
		for range rounds {
			for _, p := range peers {
				t.Run(p.name, func(t *testing.T) {
					for unit, value := range measure(t, p) {
						if samples[unit] == nil {
							samples[unit] = map[string][]float64{}
						}
						samples[unit][p.name] = append(samples[unit][p.name], value)
					}
				})
			}
		}
		for _, unit := range slices.Sorted(maps.Keys(samples)) {
			fmt.Printf("%s, %s\n", name, unit)
			for i, p := range peers {
				values, first := samples[unit][p.name], samples[unit][peers[0].name]
				if len(values) == 0 || slices.Max(values) == 0 {
					continue
				}
				median := testenv.Median(values)
				fmt.Printf("  %-20s %8.3f  (%.3f to %.3f)", p.name, median, slices.Min(values), slices.Max(values))
				if i > 0 && len(first) > 0 {
					fmt.Printf("  deadzone's advantage %.2fx", advantage(unit, testenv.Median(first), median))
				}
				fmt.Println()
			}
		}
	})
}

func advantage(unit string, ours, theirs float64) float64 {
	if strings.HasSuffix(unit, "/s") {
		return ours / theirs
	}
	return theirs / ours
}
