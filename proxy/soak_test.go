//go:build soak && linux

package proxy_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/deadzone/deadzone/proxy"
)

const soakConnections, soakDuration = 5000, time.Minute

// The clients and the upstream run in a child process, so that every
// descriptor and goroutine counted here is the proxy's.
func TestSoakToxicChanges(t *testing.T) {
	if addr := os.Getenv("SOAK_PROXY"); addr != "" {
		soakLoad(t, addr)
		return
	}
	upstream, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer upstream.Close()
	inherited, err := upstream.(*net.TCPListener).File()
	require.NoError(t, err)
	defer inherited.Close()
	before := descriptors(t)

	p := start(t, proxy.Config{Upstream: upstream.Addr().String(), OnError: func(err error) { t.Error(err) }})
	load := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSoakToxicChanges$")
	load.Env = append(os.Environ(), "SOAK_PROXY="+p.Addr())
	load.ExtraFiles, load.Stdout, load.Stderr = []*os.File{inherited}, os.Stderr, os.Stderr
	require.NoError(t, load.Start())
	eventually(t, func() bool { return p.Stats().Connections == soakConnections })
	stop := churn(t, p)
	err = load.Wait()
	changes := stop()
	require.NoError(t, err)

	eventually(t, func() bool { return p.Stats().Connections == 0 })
	stats := p.Stats()
	assert.Equal(t, stats.Upstream.Received, stats.Downstream.Sent)
	require.NoError(t, p.Close())
	assert.Equal(t, before, descriptors(t))
	goleak.VerifyNone(t)
	fmt.Printf("%d connections, %d toxic changes, %d MB each way\n", soakConnections, changes, stats.Downstream.Sent/1e6)
}

func soakLoad(t *testing.T, addr string) {
	upstream, err := net.FileListener(os.NewFile(3, "upstream"))
	require.NoError(t, err)
	defer upstream.Close()
	(&world{upstream: upstream}).echoAll()

	var clients errgroup.Group
	for i := range soakConnections {
		clients.Go(func() error {
			return checkEcho(addr, func(c io.Writer) error {
				var seed [32]byte
				binary.BigEndian.PutUint32(seed[:], uint32(i))
				source := rand.NewChaCha8(seed)
				random, largest := rand.New(source), int64(8<<10)
				if i%100 == 0 {
					largest = 2 << 20 // enough to be spliced
				}
				for began := time.Now(); time.Since(began) < soakDuration; {
					if _, err := io.CopyN(c, source, 1+random.Int64N(largest)); err != nil {
						return err
					}
					time.Sleep(time.Duration(random.Int64N(int64(4 * time.Second)))) // paces the load
				}
				return nil
			})
		})
	}
	require.NoError(t, clients.Wait())
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(open)
}
