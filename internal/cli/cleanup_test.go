package cli

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
)

// stubborn starts the reference adapter through a wrapper that ignores signals,
// forks a child and floods its log. All of them hold the pipe $WITNESS open.
const stubborn = `trap '' INT TERM HUP; exec 9>"$WITNESS"; echo started >&9
sleep 600 & yes flood >&2 & "$DEADZONE" adapter; sleep 600`

// startAdapter runs deadzone until the adapter has been launched so many times.
// The witness then ends only once every process of every launch is gone.
func startAdapter(t *testing.T, adapter string, launches int, args ...string) (cmd *exec.Cmd, witness io.Reader, temp string) {
	temp, pipe := t.TempDir(), filepath.Join(t.TempDir(), "witness")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	// Our own writer keeps the pipe from ending between launches.
	keeper, err := os.OpenFile(pipe, os.O_RDWR, 0)
	require.NoError(t, err)
	defer keeper.Close()
	reader, err := os.Open(pipe)
	require.NoError(t, err)
	t.Cleanup(func() { reader.Close() })

	binary := testenv.Deadzone(t)
	cmd = exec.CommandContext(t.Context(), binary, append([]string{"run", "--client", adapter}, args...)...)
	cmd.Env = append(os.Environ(), "WITNESS="+pipe, "DEADZONE="+binary, "TMPDIR="+temp)
	require.NoError(t, cmd.Start())
	lines := bufio.NewReader(reader)
	for range launches {
		_, err := lines.ReadString('\n')
		require.NoError(t, err)
	}
	return cmd, lines, temp
}

func TestNothingOutlivesARun(t *testing.T) {
	for name, c := range map[string]struct {
		scenario string
		launches int
		signal   os.Signal
		status   int
	}{
		"that ends by itself":  {"kill-in-flight", 3, nil, 0},
		"ended by Ctrl-C":      {"long-outage", 2, os.Interrupt, 2},
		"ended in a preflight": {"long-outage", 1, syscall.SIGTERM, 2},
		"that is killed":       {"long-outage", 2, os.Kill, -1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, witness, temp := startAdapter(t, stubborn, c.launches, c.scenario)
			if c.signal != nil {
				require.NoError(t, cmd.Process.Signal(c.signal))
			}
			_ = cmd.Wait()
			assert.Equal(t, c.status, cmd.ProcessState.ExitCode())
			_, err := io.ReadAll(witness)
			require.NoError(t, err)
			if c.signal != os.Kill {
				left, err := os.ReadDir(temp)
				require.NoError(t, err)
				assert.Empty(t, left)
			}
		})
	}
}

func TestARunUnderNohupOutlastsAHangUp(t *testing.T) {
	binary := testenv.Deadzone(t)
	cmd := exec.CommandContext(t.Context(), "nohup", "sh", "-c", `exec "$DEADZONE" run clean --client "kill -HUP $$; exec \"$DEADZONE\" adapter"`)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "DEADZONE="+binary)
	output, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}

// timeout puts itself and its command in a process group of their own, and so does job control.
func TestAWrapperWithItsOwnGroupIsKilledWhole(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists a process's children")
	}
	const wrapped = `exec 9>"$WITNESS"; timeout 600 sh -c 'echo started >&9; sleep 600 & "$DEADZONE" adapter; sleep 600'; exit`
	cmd, witness, _ := startAdapter(t, wrapped, 3, "kill-in-flight")
	assert.NoError(t, cmd.Wait())
	_, err := io.ReadAll(witness)
	require.NoError(t, err)
}
