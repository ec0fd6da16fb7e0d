package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// portableDriver works with any net.Listener, on any system and under virtual time.
type portableDriver struct {
	listener net.Listener
	stopped  chan struct{}
}

func drivePortably(p *Proxy, listener net.Listener, upstream string) (driver, error) {
	d := &portableDriver{listener, make(chan struct{})}
	p.workers.Go(func() { d.accept(p, upstream) })
	return d, nil
}

func (d *portableDriver) stop() error {
	close(d.stopped)
	return d.listener.Close()
}

func (d *portableDriver) accept(p *Proxy, upstream string) {
	for {
		client, err := d.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			select {
			case <-d.stopped:
				return
			case <-time.After(acceptPause):
				p.report(fmt.Errorf("cannot accept a client: %w", err))
				continue
			}
		}
		// A network without IP addresses gives the zero value, which no client filter matches.
		from, _ := netip.ParseAddrPort(fmt.Sprint(client.RemoteAddr()))
		c := new(conn)
		c.host = &portableHost{conn: c, upstream: upstream}
		p.admit(c, newPortableSocket(p, c, client), from)
	}
}

type portableHost struct {
	conn     *conn
	upstream string
	timer    *time.Timer
}

func (h *portableHost) dial() {
	h.conn.dialAside(h.upstream, func(upstream net.Conn) (socket, error) {
		return newPortableSocket(h.conn.proxy, h.conn, upstream), nil
	})
}

func (h *portableHost) setAlarm(at time.Time) {
	switch {
	case at.IsZero():
		h.timer.Stop()
	case h.timer == nil:
		h.timer = time.AfterFunc(time.Until(at), h.conn.ring)
	default:
		h.timer.Reset(time.Until(at))
	}
}

// portableSocket makes a net.Conn non-blocking, by doing each read and write
// on a goroutine that advances the conn when it is done.
type portableSocket struct {
	proxy *Proxy
	conn  *conn
	peer  net.Conn

	// Guarded by the conn's lock.
	reading   bool
	bulk      bool // the last read filled a small buffer
	got       chunk
	readErr   error
	writing   chan struct{} // closed when the write in flight returns
	wrote     int
	lastWrite time.Time
	writeErr  error
}

func newPortableSocket(p *Proxy, c *conn, peer net.Conn) *portableSocket {
	return &portableSocket{proxy: p, conn: c, peer: peer}
}

func (s *portableSocket) read(bool) (chunk, error) {
	got := s.got
	s.got = chunk{}
	if !s.reading && s.readErr == nil {
		s.reading = true
		bulk := s.bulk
		s.proxy.workers.Go(func() { s.receive(bulk) })
	}
	switch {
	case got.size > 0:
		return got, nil
	case s.readErr != nil:
		return chunk{}, s.readErr
	}
	return chunk{}, errNotYet
}

func (s *portableSocket) receive(bulk bool) {
	const smallRead = 2 << 10 // all that an idle connection keeps waiting
	var got chunk
	if bulk {
		got.buffer = buffers.Get().(*buffer)
		got.data = got.buffer[:]
	} else {
		got.data = make([]byte, smallRead)
	}
	n, err := s.peer.Read(got.data)
	got.data, got.size = got.data[:n], n
	if errors.Is(err, io.EOF) {
		s.awaitWrite()
	}

	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if errors.Is(err, io.EOF) && errors.Is(s.writeErr, syscall.ECONNRESET) {
		err = s.writeErr
	}
	s.reading, s.bulk, s.got, s.readErr = false, n >= smallRead, got, err
	s.conn.advance()
}

// awaitWrite lets a write in flight say what it found. The kernel reports a
// RST once, and if a write takes the report, the reader sees a plain EOF.
func (s *portableSocket) awaitWrite() {
	s.conn.mu.Lock()
	writing := s.writing
	s.conn.mu.Unlock()
	if writing != nil {
		select {
		case <-writing:
		case <-time.After(250 * time.Millisecond): // it is blocked, so this is a real half-close
		}
	}
}

func (s *portableSocket) write(c *chunk) (int, error) {
	if n := s.wrote; n > 0 {
		s.wrote = 0
		return n, nil
	}
	if s.writing == nil {
		s.writing = make(chan struct{})
		data := c.data
		s.conn.writers.Add(1)
		s.proxy.workers.Go(func() { s.send(data) })
	}
	return 0, errNotYet
}

func (s *portableSocket) send(data []byte) {
	n, err := s.peer.Write(data)
	s.conn.writers.Done()

	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	close(s.writing)
	s.writing, s.wrote, s.writeErr, s.lastWrite = nil, n, err, time.Now()
	s.conn.advance()
}

func (s *portableSocket) closeWrite() bool {
	if half, ok := s.peer.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // a peer that has gone shows on the next read
	} else {
		s.peer.Close()
	}
	return true
}

func (s *portableSocket) delivered() bool {
	tcp, ok := s.peer.(*net.TCPConn)
	return !ok || tcpDelivered(tcp, s.lastWrite)
}

func (s *portableSocket) failed() bool {
	return s.writeErr != nil || s.readErr != nil && !errors.Is(s.readErr, io.EOF)
}

func (s *portableSocket) close(how ending) { closeConn(s.peer, how) }

func closeConn(peer net.Conn, how ending) {
	if tcp, ok := peer.(interface{ SetLinger(int) error }); ok && how == reset {
		_ = tcp.SetLinger(0) // fails only if the connection is already gone
	}
	peer.Close()
}
