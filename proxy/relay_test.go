package proxy_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy"
)

func requireReset(t *testing.T, c net.Conn) {
	t.Helper()
	got, err := io.ReadAll(c)
	require.ErrorIs(t, err, syscall.ECONNRESET)
	require.Empty(t, got)
}

func TestReplyFollowsHalfClose(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		var total int64
		for _, size := range []int{0, 1, 70_000, 24 << 20} {
			client, server := w.connect()
			data := noise(size)
			go func() {
				_, _ = client.Write(data)
				_ = client.CloseWrite()
			}()
			go func() {
				request, _ := io.ReadAll(server)
				_, _ = server.Write(request)
				server.Close()
			}()
			requireAll(t, client, data)
			total += int64(size)
		}
		eventually(t, func() bool { return w.Stats().Connections == 0 })
		all := proxy.Traffic{Received: total, Sent: total}
		assert.Equal(t, proxy.Stats{Upstream: all, Downstream: all}, w.Stats())
	})
}

func TestResetFollowsTheBytesBeforeIt(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		for range 100 {
			client, server := w.connect()
			send(t, client, "request")
			expect(t, server, "request")
			send(t, server, "H")
			require.NoError(t, server.SetLinger(0))
			server.Close()
			expect(t, client, "H")
			requireReset(t, client)
		}
	})
}

func TestResetWaitsForASlowReader(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w, data := newWorld(t, config), noise(8<<20)
		client, server := w.connect()
		holdBulk(w, server, data)
		require.NoError(t, server.SetLinger(0))
		server.Close()
		w.ClearToxics()

		got, err := io.ReadAll(client)
		require.ErrorIs(t, err, syscall.ECONNRESET)
		require.True(t, bytes.Equal(data, got), "got %d bytes", len(got))
	})
}

func TestWritingToAClosedUpstreamFails(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		client, server := w.connect()
		server.Close()
		_, err := io.ReadAll(client)
		require.NoError(t, err)
		eventually(t, func() bool {
			_, err := client.Write([]byte("anyone there?"))
			return err != nil
		})
		eventually(t, func() bool { return w.Stats().Connections == 0 })
	})
}

// requireTurnedAway allows for the RST arriving before the dial has returned.
func requireTurnedAway(t *testing.T, addr string) {
	t.Helper()
	c, err := net.Dial("tcp", addr)
	if err != nil {
		require.ErrorIs(t, err, syscall.ECONNRESET)
		return
	}
	defer c.Close()
	requireReset(t, c)
}

func TestOffline(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		var refused atomic.Int32
		config.OnRefuse = func() { refused.Add(1) }
		w := newWorld(t, config, toxic("latency", attrs{"latency": 3_600_000}))
		client, server := w.connect()
		send(t, server, "held")
		eventually(t, func() bool { return w.Fired("latency") == 1 })

		w.SetOffline(true)
		w.ClearToxics()
		requireReset(t, client)
		requireReset(t, server)
		requireTurnedAway(t, w.Addr())
		assert.EqualValues(t, 2, refused.Load())

		w.SetOffline(false)
		client, server = w.connect()
		send(t, client, "back")
		expect(t, server, "back")

		w.Reset()
		requireReset(t, client)
		requireReset(t, server)
		assert.EqualValues(t, 2, refused.Load())
	})
}

func TestUnreachableUpstream(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		problems := make(chan error, 8)
		config.OnError = func(err error) { problems <- err }
		w := newWorld(t, config)
		w.upstream.Close()
		requireTurnedAway(t, w.Addr())
		assert.ErrorIs(t, <-problems, syscall.ECONNREFUSED)
	})
}

func TestReopenWithANamedUpstream(t *testing.T) {
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config, toxic("noop", nil))
		require.NoError(t, w.Close())
		require.NoError(t, w.Open("", strings.Replace(w.upstream.Addr().String(), "127.0.0.1", "localhost", 1)))
		client, server := w.connect()
		send(t, server, "hello")
		expect(t, client, "hello")
		assert.Equal(t, 1, w.Fired("noop"))
	})
}

func TestBadUpstreams(t *testing.T) {
	w := newWorld(t, proxy.Config{})
	require.NoError(t, w.Close())
	assert.ErrorContains(t, w.Open("", "6379"), `upstream "6379" is not host:port`)
	assert.ErrorContains(t, w.Open(w.Addr(), w.Addr()), "its own upstream")
	byName := strings.Replace(w.Addr(), "127.0.0.1", "localhost", 1)
	assert.ErrorContains(t, w.Open(byName, byName), "its own upstream")
}
