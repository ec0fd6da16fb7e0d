//go:build linux

package limits

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
)

const mib = 1 << 20

// capped is deadzone with at most 1 GiB of data and 60 s of processor time, in a folder that holds files.
func capped(t *testing.T, files map[string]string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `ulimit -d 1048576 && ulimit -t 60 && exec "$@"`, "sh", testenv.Deadzone(t)}, args...)...)
	cmd.Dir = t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600))
	}
	return cmd
}

// outcome is what a command said and cost. Processor time stands for speed,
// since a busy machine does not stretch it.
type outcome struct {
	status  int
	output  string
	cpu     time.Duration
	peakMiB int64
}

func ended(cmd *exec.Cmd, output string) outcome {
	state := cmd.ProcessState
	return outcome{state.ExitCode(), output, state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss >> 10}
}

func run(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, err)
	return ended(cmd, string(output))
}

func (o outcome) within(t *testing.T, peakMiB int64) {
	t.Helper()
	t.Logf("%v of processor time, %d MiB", o.cpu.Round(time.Millisecond), o.peakMiB)
	// Linux starts a child's peak at its parent's.
	var own syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
	assert.LessOrEqual(t, o.peakMiB, max(peakMiB, own.Maxrss>>10), "peak memory in MiB")
	assert.Less(t, o.cpu, 10*time.Second, "processor time")
}

func (o outcome) refused(t *testing.T, want string, peakMiB int64) {
	t.Helper()
	assert.Equal(t, 2, o.status, "exit status")
	assert.Regexp(t, want, o.output[:min(len(o.output), 4000)])
	o.within(t, peakMiB)
}

var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// serve starts a server, and returns the first count addresses that it prints.
func serve(t *testing.T, count int, args ...string) (urls []string, stop func() outcome) {
	t.Helper()
	cmd := capped(t, nil, args...)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	var output strings.Builder
	for lines := bufio.NewScanner(pipe); len(urls) < count; {
		require.True(t, lines.Scan(), "it ended: %s", &output)
		output.WriteString(lines.Text() + "\n")
		if address := loopback.FindString(lines.Text()); address != "" {
			urls = append(urls, "http://"+address)
		}
	}
	return urls, func() outcome {
		require.NoError(t, cmd.Process.Kill())
		_ = cmd.Wait() // it was killed
		return ended(cmd, output.String())
	}
}
