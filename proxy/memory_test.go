package proxy_test

import (
	"context"
	"net"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy"
)

// A memoryWorld runs a proxy over net.Pipe under virtual time, where delays are exact.
type memoryWorld struct {
	*proxy.Proxy
	t                *testing.T
	clients, servers chan net.Conn
}

func inMemory(t *testing.T, seed int64, test func(t *testing.T, w *memoryWorld)) {
	synctest.Test(t, func(t *testing.T) {
		w := &memoryWorld{t: t, clients: make(chan net.Conn), servers: make(chan net.Conn, 1)}
		w.Proxy = start(t, proxy.Config{
			Seed:       seed,
			ListenFunc: func(_, _ string) (net.Listener, error) { return memoryListener(w.clients), nil },
			DialFunc:   func(context.Context, string, string) (net.Conn, error) { return pipeTo(w.servers), nil },
		})
		test(t, w)
	})
}

func pipeTo(other chan<- net.Conn) net.Conn {
	near, far := net.Pipe()
	other <- far
	return near
}

func (w *memoryWorld) connect() (client, server net.Conn) { return pipeTo(w.clients), <-w.servers }

func (w *memoryWorld) add(toxics ...proxy.Toxic) {
	for _, toxic := range toxics {
		require.NoError(w.t, w.AddToxic(toxic))
	}
}

type memoryListener chan net.Conn

func (l memoryListener) Accept() (net.Conn, error) {
	if c, ok := <-l; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l memoryListener) Close() error { close(l); return nil }
func (memoryListener) Addr() net.Addr { return &net.UnixAddr{Name: "memory"} }
