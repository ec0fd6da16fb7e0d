//go:build bench && linux

package benchmark

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites/report"
)

type measured struct {
	report report.Report
	// cpu includes the children that deadzone waited for, and a busy machine does not stretch it as it does took.
	took, cpu time.Duration
	// peakMB is the most that deadzone, or any one child of it, held resident.
	peakMB int64
}

func (m measured) String() string {
	return fmt.Sprintf("%s (CPU %s), %d MB", m.took.Round(time.Millisecond), m.cpu.Round(time.Millisecond), m.peakMB)
}

// exits runs deadzone in an empty folder, and requires that status.
func exits(t *testing.T, status int, args ...string) (m measured) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Deadzone(t), args...)
	cmd.Dir = t.TempDir()
	began := time.Now()
	output, err := cmd.CombinedOutput()
	m.took = time.Since(began)
	state := cmd.ProcessState
	require.Equal(t, status, state.ExitCode(), "%v\n%s", err, output[max(0, len(output)-4000):])
	m.cpu, m.peakMB = state.UserTime()+state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss>>10
	return m
}

func timed(t *testing.T, args ...string) measured {
	t.Helper()
	return exits(t, 0, args...)
}

func run(t *testing.T, args ...string) measured {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.json")
	m := timed(t, append([]string{"run", "--json", file}, args...)...)
	m.report = readReport(t, file)
	return m
}

func readReport(t *testing.T, file string) (r report.Report) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &r))
	return r
}

func scenarioFile(t *testing.T, dir, name, text string) string {
	file := filepath.Join(dir, name+".yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// tenfold runs a benchmark at n and at ten times n, to show how its costs grow.
func tenfold(t *testing.T, n int, bench func(t *testing.T, n int)) {
	for _, n := range []int{n, 10 * n} {
		t.Run(fmt.Sprint(n), func(t *testing.T) { bench(t, n) })
	}
}
