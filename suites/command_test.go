package suites

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A container outlives the docker command that started it. Taken for the new
// launch, it would pass a restart with all that it holds in memory.
func TestAServerThatSurvivedItsKillIsNoNewLaunch(t *testing.T) {
	survivor, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer survivor.Close()

	server, err := CommandServer(Shell("sleep 600", t.TempDir())).Launch(t.Context(), Place{
		Port: survivor.Addr().(*net.TCPAddr).Port, Log: io.Discard, Network: Network{}.orTCP(), StartWait: 50 * time.Millisecond,
	})
	if err == nil {
		server.Kill()
	}
	require.ErrorContains(t, err, "outlived its kill")
}
