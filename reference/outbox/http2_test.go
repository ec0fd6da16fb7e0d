package outbox

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/pipenet"
)

func TestADeadHTTP2ConnectionIsLeftThoughItIsNeverIdle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var http2 http.Protocols
		http2.SetUnencryptedHTTP2(true)
		server := &http.Server{Handler: w, Protocols: &http2}
		defer server.Close()
		live := pipenet.Serve(server)

		w.cfg.Client = nil
		defaults, err := w.cfg.withDefaults()
		require.NoError(t, err)
		w.cfg.Client = defaults.Client
		transport := defaults.Client.Transport.(*http.Transport)
		transport.Proxy, transport.Protocols = nil, &http2
		var dials atomic.Int64
		transport.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
			if dials.Add(1) > 1 {
				return live.Dial(ctx, network, addr)
			}
			near, blackhole := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, blackhole) }()
			return near, nil
		}

		// Half a timeout apart, one write is still in flight whenever the other gives up.
		o := w.open()
		w.append(o, named("a", "s1"))
		pass(timeout / 2)
		w.append(o, named("b", "s2"))
		pass(2*timeout + retryMax)
		assert.ElementsMatch(t, []string{"a", "b"}, w.applied())
	})
}
