//go:build bench && linux

package benchmark

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/suites/report"
)

func TestBenchSmallCommands(t *testing.T) {
	for _, line := range []string{"version", "list", "init node", "schema config", "schema scenario", "schema script", "completion bash", "__complete run lost"} {
		var took []time.Duration
		for range 11 {
			took = append(took, timed(t, strings.Fields(line)...).took)
		}
		t.Logf("%-20s %s", line, median(took))
	}
}

func TestBenchCertify(t *testing.T) {
	t.Logf("the reference pair, under 3 seeds: %s", timed(t, "certify", "--reference"))
}

func inEveryFormat(args ...string) []string {
	return append(args, "--json=report.json", "--junit=report.xml", "--html=report.html", "--markdown=report.md")
}

// Running a thousand shards would take minutes, so they are copies of one that failed.
func TestBenchMergeShards(t *testing.T) {
	file := filepath.Join(t.TempDir(), "shard.json")
	exits(t, 1, "run", "--shard=1/1", "--json", file,
		scenarioFile(t, t.TempDir(), "wrong", "steps: [fault: {write: a, do: drop-reply, times: 2}, write: a]\nexpect: {a: {applied: 2}}"))
	shard := readReport(t, file)
	failure := shard.Results[0]
	tenfold(t, 100, func(t *testing.T, n int) {
		const each = 10
		dir, args := t.TempDir(), []string{"report"}
		for i := range n {
			shard.Shards[0].Index, shard.Shards[0].Of, shard.Shards[0].Scenarios = i+1, n, n*each
			shard.Results = make([]report.Result, each)
			for j := range each {
				failure.Scenario = fmt.Sprint("s", i*each+j)
				shard.Results[j] = failure
			}
			text, err := json.Marshal(shard)
			require.NoError(t, err)
			args = append(args, filepath.Join(dir, fmt.Sprint(i, ".json")))
			require.NoError(t, os.WriteFile(args[len(args)-1], text, 0o600))
		}
		t.Logf("shards of %d failures each, into every format: %s", each, exits(t, 1, inEveryFormat(args...)...))
	})
}

func TestBenchAFailureOfManyWrites(t *testing.T) {
	tenfold(t, 1000, func(t *testing.T, n int) {
		text := fmt.Sprintf("start: {offline: true}\nsteps: [write: {name: w, count: %d, entities: 70}, network: online]\nexpect: {'w#': {applied: 2}}", n)
		t.Logf("every write breaks a rule, in every format: %s", exits(t, 1, inEveryFormat("run", scenarioFile(t, t.TempDir(), "wrong", text))...))
	})
}
