package proxy

import (
	"fmt"
	"io"
	"net"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// nativeSocket is a descriptor in an edge-triggered epoll set. It remembers
// what the kernel last said, and makes no call that is sure to find nothing.
type nativeSocket struct {
	owner   *nativeConn
	fd      int // -1 once closed
	watchID int32
	pipe    *pipe // where the last spliced bytes still are

	connected bool
	readable  bool
	writable  bool
	// A short read proves that the socket is drained, unless a FIN, a RST or
	// urgent data is waiting behind the bytes.
	moreThanData bool
	bulk         bool // the last read was large enough for splice to pay
	broken       bool
	// The kernel reports a RST once. If a write takes the report, reads end in a plain EOF.
	writeSawReset bool
}

const spliceFrom = 32 << 10

func (s *nativeSocket) watch() (err error) {
	const events = unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLPRI | unix.EPOLLET
	s.watchID, err = s.owner.loop.watch(s.fd, events, s)
	if err != nil {
		s.owner.loop.forget(s.watchID)
	}
	return err
}

func (s *nativeSocket) ready(events uint32) {
	c := &s.owner.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR|unix.EPOLLPRI) != 0 {
		s.moreThanData = true
	}
	s.readable = s.readable || s.moreThanData || events&unix.EPOLLIN != 0
	if events&unix.EPOLLERR != 0 {
		s.broken = true
	} else if events&unix.EPOLLOUT != 0 {
		s.writable, s.connected = true, true
	}
	c.advance()
}

func (s *nativeSocket) read(mayPipe bool) (chunk, error) {
	if !s.readable {
		return chunk{}, errNotYet
	}
	if mayPipe && s.bulk {
		if c, err := s.splice(); c.size > 0 || err != nil {
			return c, err
		}
	}
	b := buffers.Get().(*buffer)
	n, errno := transfer(unix.SYS_RECVFROM, s.fd, b[:], 0)
	if n > 0 {
		s.readable = n == bufferSize || s.moreThanData
		s.bulk = n >= spliceFrom
		if s.pipe != nil && s.pipe.held >= pipeSize {
			s.pipe = nil // it is full, so the next splice takes another
		}
		return chunk{size: n, data: b[:n], buffer: b}, nil
	}
	buffers.Put(b)
	switch {
	case errno != 0:
		return chunk{}, s.problem(errno, &s.readable)
	case s.writeSawReset:
		return chunk{}, unix.ECONNRESET
	}
	return chunk{}, io.EOF
}

// splice reads into a pipe. No bytes and no error means that only an ordinary
// read can tell an empty socket from a full pipe or the end of the stream.
func (s *nativeSocket) splice() (chunk, error) {
	if s.pipe == nil {
		if s.pipe = s.owner.driver.pipes.get(s); s.pipe == nil {
			return chunk{}, nil
		}
	}
	p, wasEmpty := s.pipe, s.pipe.held == 0
	n, errno := p.fill(s.fd)
	switch {
	case n > 0:
		s.bulk = n >= spliceFrom/8
		return chunk{size: n, pipe: p}, nil
	case errno == 0, errno == unix.EAGAIN && (!wasEmpty || s.moreThanData):
		return chunk{}, nil
	}
	return chunk{}, s.problem(errno, &s.readable)
}

func (s *nativeSocket) write(c *chunk) (int, error) {
	if !s.writable {
		return 0, errNotYet
	}
	var n int
	var errno unix.Errno
	if c.pipe != nil {
		n, errno = c.pipe.drain(s.fd, c.size)
	} else {
		n, errno = transfer(unix.SYS_SENDTO, s.fd, c.data, unix.MSG_NOSIGNAL)
	}
	if errno == 0 {
		s.connected = true
		return n, nil
	}
	// EPIPE is a RST that came after a FIN, so the stream before it did end cleanly.
	s.writeSawReset = errno != unix.EAGAIN && errno != unix.EPIPE
	return 0, s.problem(errno, &s.writable)
}

func (s *nativeSocket) problem(errno unix.Errno, ready *bool) error {
	if errno == unix.EAGAIN {
		*ready = false
		return errNotYet
	}
	if !s.connected && errno != unix.ECONNRESET && errno != unix.EPIPE {
		s.owner.conn.unreachable(fmt.Errorf("connect to %s: %w", s.owner.driver.upstream, errno))
	}
	s.broken, s.readable, s.moreThanData = true, true, true
	return errno
}

func (s *nativeSocket) closeWrite() bool {
	if s.connected { // any earlier, it would abort the handshake
		_ = unix.Shutdown(s.fd, unix.SHUT_WR) // a peer that has gone shows as an event
	}
	return s.connected
}

func (s *nativeSocket) delivered() bool { return !s.connected || acknowledged(s.fd) }
func (s *nativeSocket) failed() bool    { return s.broken }

func (s *nativeSocket) close(how ending) {
	if how == reset {
		_ = unix.SetsockoptLinger(s.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	}
	s.owner.loop.forget(s.watchID)
	unix.Close(s.fd)
	s.fd = -1
}

// transfer is recv or send. They cannot block, so the scheduler need not hear of them.
func transfer(call uintptr, fd int, data []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), flags, 0, 0)
	return int(n), errno
}

// acknowledged reports whether the peer has all that was written, or never will.
func acknowledged(fd int) bool {
	if n, err := unix.IoctlGetInt(fd, unix.SIOCOUTQ); err != nil || n == 0 {
		return true
	}
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	return err != nil || info.State == unix.BPF_TCP_CLOSE
}

func tcpDelivered(tcp *net.TCPConn, _ time.Time) bool {
	delivered := true // stays so if the connection is closed
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { delivered = acknowledged(int(fd)) })
	}
	return delivered
}
