package proxy_test

import (
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deadzone/deadzone/proxy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const watchdog = 2 * time.Minute

// A world is a proxy on real sockets, and an upstream whose connections the test accepts.
type world struct {
	*proxy.Proxy
	t        *testing.T
	upstream net.Listener
}

func eachDriver(t *testing.T, test func(t *testing.T, config proxy.Config)) {
	t.Run("native", func(t *testing.T) { test(t, proxy.Config{}) })
	t.Run("portable", func(t *testing.T) { test(t, proxy.Config{ListenFunc: net.Listen}) })
}

func newWorld(t *testing.T, config proxy.Config, toxics ...proxy.Toxic) *world {
	upstream, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { upstream.Close() })
	config.Upstream = upstream.Addr().String()
	return &world{start(t, config, toxics...), t, upstream}
}

func start(t *testing.T, config proxy.Config, toxics ...proxy.Toxic) *proxy.Proxy {
	p, err := proxy.Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	for _, toxic := range toxics {
		require.NoError(t, p.AddToxic(toxic))
	}
	return p
}

func (w *world) own(c net.Conn, err error) *net.TCPConn {
	require.NoError(w.t, err)
	w.t.Cleanup(func() { c.Close() })
	require.NoError(w.t, c.SetDeadline(time.Now().Add(watchdog)))
	return c.(*net.TCPConn)
}

func (w *world) dial() *net.TCPConn   { return w.own(net.Dial("tcp", w.Addr())) }
func (w *world) accept() *net.TCPConn { return w.own(w.upstream.Accept()) }

func (w *world) connect() (client, server *net.TCPConn) { return w.dial(), w.accept() }

type attrs = map[string]any

func toxic(toxicType string, attributes attrs) proxy.Toxic {
	return proxy.Toxic{Name: toxicType, Type: toxicType, Attributes: attributes}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func send(t *testing.T, to io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(to, text)
	require.NoError(t, err)
}

func expect(t *testing.T, from io.Reader, text string) {
	t.Helper()
	got := make([]byte, len(text))
	_, err := io.ReadFull(from, got)
	require.NoError(t, err)
	require.Equal(t, text, string(got))
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, watchdog, time.Millisecond)
}
