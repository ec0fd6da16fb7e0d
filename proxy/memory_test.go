package proxy_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/pipenet"
	"github.com/deadzone/deadzone/proxy"
)

// A memoryWorld runs a proxy over net.Pipe under virtual time, where delays are exact.
type memoryWorld struct {
	*proxy.Proxy
	t       *testing.T
	clients *pipenet.Listener
	servers chan net.Conn
}

func inMemory(t *testing.T, seed int64, test func(t *testing.T, w *memoryWorld)) {
	synctest.Test(t, func(t *testing.T) {
		w := &memoryWorld{t: t, clients: pipenet.Listen("memory"), servers: make(chan net.Conn, 1)}
		w.Proxy = start(t, proxy.Config{
			Seed:       seed,
			ListenFunc: func(_, _ string) (net.Listener, error) { return w.clients, nil },
			DialFunc: func(context.Context, string, string) (net.Conn, error) {
				near, far := net.Pipe()
				w.servers <- far
				return near, nil
			},
		})
		test(t, w)
	})
}

func (w *memoryWorld) dial() net.Conn {
	client, err := w.clients.Dial(w.t.Context(), "", "")
	require.NoError(w.t, err)
	return client
}

func (w *memoryWorld) connect() (client, server net.Conn) { return w.dial(), <-w.servers }

func (w *memoryWorld) add(toxics ...proxy.Toxic) {
	for _, toxic := range toxics {
		require.NoError(w.t, w.AddToxic(toxic))
	}
}
