package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
)

// serveUntilDone serves until ctx ends, and then cuts every connection.
func serveUntilDone(ctx context.Context, server *http.Server, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func isLoopback(listener net.Listener) bool { return listener.Addr().(*net.TCPAddr).IP.IsLoopback() }
