package child

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// ReservePort finds a TCP port for a child to listen on, which stays its own
// across restarts until the reservation is closed. The port is below the range
// that the kernel hands out by itself, and holding the UDP port of the same
// number keeps other runs of deadzone off it.
func ReservePort() (port int, reservation io.Closer, err error) {
	const lowest, highest, tries = 11_000, 32_000, 200
	for range tries {
		port = lowest + rand.IntN(highest-lowest)
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		marker, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		// A listener of ours could linger in a child forked meanwhile, so knock instead.
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return port, marker, nil
		}
		conn.Close()
		marker.Close()
	}
	return 0, nil, errors.New("no free port on loopback")
}
