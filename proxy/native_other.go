//go:build !linux

package proxy

import (
	"net"
	"time"
)

var driveNatively = drivePortably

// tcpDelivered cannot ask the kernel here, so it allows the last write some time.
func tcpDelivered(_ *net.TCPConn, lastWrite time.Time) bool {
	return time.Since(lastWrite) > 100*time.Millisecond
}

// Only Linux has splice, so no chunk is ever in a pipe.
type pipe struct{}

func (*pipe) read(int) []byte { return nil }
func (*pipe) abandon(int)     {}
