package testenv

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// ServeTCP gives each connection to handle, and closes it after. It listens on
// loopback until the test ends, and returns its address.
func ServeTCP(t testing.TB, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}
