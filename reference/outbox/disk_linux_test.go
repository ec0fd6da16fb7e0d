package outbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test runs itself again in a mount namespace of its own, on a 1 MB disk.
func TestAFullDiskRefusesTheWriteAndLosesNothing(t *testing.T) {
	const diskVariable, leftOut = "OUTBOX_TEST_DISK", "LEFT OUT: a full disk needs user namespaces"
	disk := os.Getenv(diskVariable)
	if disk == "" {
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), diskVariable+"="+t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := cmd.CombinedOutput()
		if cmd.Process == nil || strings.Contains(string(output), leftOut) {
			t.Skip(leftOut)
		}
		require.NoError(t, err, "%s", output)
		return
	}
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip(leftOut)
	}

	inWorld(t, func(t *testing.T, w *world) {
		ballast := filepath.Join(disk, "ballast")
		require.NoError(t, os.WriteFile(ballast, make([]byte, 500_000), 0o600))
		w.cfg.Dir, w.cfg.Offline = filepath.Join(disk, "outbox"), true
		o := w.open()
		accepted := fillUp(t, o)
		assert.Equal(t, accepted, w.summary(o).Pending)

		o.SetOnline(true)
		pass(time.Second)
		assert.ErrorIs(t, w.summary(o).Err, ErrDiskFull)

		require.NoError(t, os.Remove(ballast))
		pass(time.Second)
		assert.Equal(t, Summary{Phase: Idle}, w.summary(o))
		assert.Len(t, w.applied(), accepted)
		assert.Len(t, w.attempts(""), accepted)
	})
}
