//go:build bench && linux

package benchmark

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/proxy"
)

// These are what one test in Go pays for a fake or a proxy of its own.

func BenchmarkAFakeForOneRequest(b *testing.B) {
	for b.Loop() {
		fake, err := fakeserver.Start(fakeserver.Config{})
		require.NoError(b, err)
		require.NoError(b, fake.Script(fakeserver.Status(http.StatusServiceUnavailable)))
		reply, err := fake.Client().Post(fake.URL(), "", nil)
		require.NoError(b, err)
		reply.Body.Close()
		require.NoError(b, fake.Verify())
		fake.Close()
	}
}

func BenchmarkAProxyForOneConnection(b *testing.B) {
	upstream := testenv.ServeTCP(b, func(conn net.Conn) { _, _ = io.WriteString(conn, "hello") })
	for b.Loop() {
		p, err := proxy.Start(proxy.Config{Upstream: upstream})
		require.NoError(b, err)
		require.NoError(b, p.AddToxic(proxy.Toxic{Type: "limit_data", Attributes: map[string]any{"bytes": 2}}))
		conn, err := net.Dial("tcp", p.Addr())
		require.NoError(b, err)
		received, _ := io.ReadAll(conn)
		require.Equal(b, "he", string(received))
		conn.Close()
		p.Close()
	}
}
