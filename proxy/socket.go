package proxy

import (
	"errors"
	"time"
)

// errNotYet means that the socket will advance its conn when it is worth trying again.
var errNotYet = errors.New("not ready")

// acceptPause is how long a driver stops accepting after a failure, which
// usually means that the process is out of descriptors.
const acceptPause = 50 * time.Millisecond

// A socket is one end of a conn. Its methods are called under the conn's lock
// and never block.
type socket interface {
	// read returns some bytes, errNotYet, io.EOF for a FIN, or another error for
	// a RST. With mayPipe the bytes may stay in the kernel.
	read(mayPipe bool) (chunk, error)
	// write sends the start of c. After errNotYet it is next called with the same chunk.
	write(c *chunk) (int, error)
	// closeWrite sends a FIN, and reports false if it is too early to.
	closeWrite() bool
	// delivered reports whether a RST sent now would overtake nothing.
	delivered() bool
	// failed reports whether the peer can no longer be written to.
	failed() bool
	close(how ending)
}

// A host is the part of a driver that a conn calls, under the conn's lock.
type host interface {
	// dial connects to the upstream and calls connected, now or later.
	dial()
	// setAlarm arranges for ring to be called. The zero time cancels it.
	setAlarm(at time.Time)
}

// undialled stands in for the upstream until there is one.
type undialled struct{}

func (undialled) read(bool) (chunk, error)  { return chunk{}, errNotYet }
func (undialled) write(*chunk) (int, error) { return 0, errNotYet }
func (undialled) closeWrite() bool          { return false }
func (undialled) delivered() bool           { return true }
func (undialled) failed() bool              { return false }
func (undialled) close(ending)              {}
