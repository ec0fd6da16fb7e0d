package proxy_test

import (
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy"
)

// holdBulk leaves data waiting in a delay line, which on Linux means in pipes.
func holdBulk(w *world, from net.Conn, data []byte) {
	before := w.Stats()
	require.NoError(w.t, w.AddToxic(proxy.Toxic{Name: "hold", Type: "latency", Stream: proxy.Both, Attributes: attrs{"latency": 3_600_000}}))
	_, err := from.Write(data)
	require.NoError(w.t, err)
	eventually(w.t, func() bool {
		now := w.Stats()
		return now.Upstream.Received+now.Downstream.Received == before.Upstream.Received+before.Downstream.Received+int64(len(data))
	})
}

func requireAll(t *testing.T, from net.Conn, data []byte) {
	t.Helper()
	got, err := io.ReadAll(from)
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, got), "%d bytes arrived as %d others", len(data), len(got))
}

func TestANewToxicWorksOnSplicedBytes(t *testing.T) {
	w, data := newWorld(t, proxy.Config{}), noise(8<<20)
	client, server := w.connect()
	holdBulk(w, server, data)
	server.Close()
	require.NoError(t, w.AddToxic(toxic("copy", nil)))
	require.NoError(t, w.RemoveToxic("hold"))
	requireAll(t, client, data)
}

func TestBytesOfACutConnectionReachNoOther(t *testing.T) {
	w, data := newWorld(t, proxy.Config{}), noise(8<<20)
	_, server := w.connect()
	holdBulk(w, server, make([]byte, len(data)))
	w.Reset()
	w.ClearToxics()

	client, server := w.connect()
	holdBulk(w, server, data)
	server.Close()
	w.ClearToxics()
	requireAll(t, client, data)
}

// The kernel reports a RST to whichever call comes first, and reads then see a plain EOF.
func TestAResetThatAWriteSeesFirstIsStillAReset(t *testing.T) {
	data := noise(200_000)
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		for range 50 {
			client, server := w.connect()
			holdBulk(w, client, data)
			require.NoError(t, w.AddToxic(proxy.Toxic{Type: "slicer", Stream: proxy.Upstream, Attributes: attrs{"average_size": 10}}))
			go func() {
				_, _ = server.Read(make([]byte, 1))
				_ = server.SetLinger(0)
				server.Close()
			}()
			require.NoError(t, w.RemoveToxic("hold"))
			requireReset(t, client)
			w.ClearToxics()
		}
	})
}
