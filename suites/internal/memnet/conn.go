package memnet

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of a connection. Both ends share the lock of their conds.
type conn struct {
	host  *Host
	addr  address
	peer  *conn
	ready *sync.Cond // a Read may have something to return

	inbox         bytes.Buffer
	ending        error // what Read returns once the inbox is empty: io.EOF or a reset
	closed        bool
	finished      bool // it has sent its FIN
	refused       bool // the peer is known to be gone
	abortive      bool
	readDeadline  time.Time
	writeDeadline time.Time
	alarm         *time.Timer
}

func connect(nearHost, farHost *Host, nearAddr, farAddr address) (near, far *conn) {
	mu := new(sync.Mutex)
	near = &conn{host: nearHost, addr: nearAddr, ready: sync.NewCond(mu)}
	far = &conn{host: farHost, addr: farAddr, ready: sync.NewCond(mu), peer: near}
	near.peer = far
	return near, far
}

func (c *conn) LocalAddr() net.Addr  { return c.addr }
func (c *conn) RemoteAddr() net.Addr { return c.peer.addr }

func (c *conn) fail(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.addr, Addr: c.peer.addr, Err: err}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

func (c *conn) Read(p []byte) (int, error) {
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	for {
		switch {
		case c.closed:
			return 0, c.fail("read", net.ErrClosed)
		case passed(c.readDeadline):
			return 0, c.fail("read", os.ErrDeadlineExceeded)
		case c.inbox.Len() > 0 || len(p) == 0:
			return c.inbox.Read(p)
		case c.ending != nil:
			return 0, c.ending
		}
		c.ready.Wait()
	}
}

// Write never waits for the reader.
func (c *conn) Write(p []byte) (int, error) {
	time.Sleep(c.host.delay)
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	switch {
	case c.closed:
		return 0, c.fail("write", net.ErrClosed)
	case passed(c.writeDeadline):
		return 0, c.fail("write", os.ErrDeadlineExceeded)
	case c.finished || c.refused:
		return 0, c.fail("write", syscall.EPIPE)
	case c.peer.closed:
		c.refused = true // as in TCP, only the write after this one hears of it
	default:
		c.peer.inbox.Write(p)
		c.peer.ready.Broadcast()
	}
	return len(p), nil
}

// CloseWrite lets the peer read to the end and still reply.
func (c *conn) CloseWrite() error {
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	c.finished = true
	c.peer.end(io.EOF)
	return nil
}

func (c *conn) end(how error) {
	if c.ending == nil {
		c.ending = how
		c.ready.Broadcast()
	}
}

// SetLinger with 0 makes Close a reset.
func (c *conn) SetLinger(seconds int) error {
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	c.abortive = seconds == 0
	return nil
}

// Close is also a reset if it leaves bytes unread.
func (c *conn) Close() error {
	c.host.forget(c)
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	if c.closed {
		return c.fail("close", net.ErrClosed)
	}
	if c.abortive || c.inbox.Len() > 0 {
		c.peer.refused = true
		c.peer.end(c.peer.fail("read", syscall.ECONNRESET))
	}
	c.peer.end(io.EOF)
	c.closed = true
	c.wakeAt(time.Time{})
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetWriteDeadline(t) // it cannot fail
	return c.SetReadDeadline(t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	c.writeDeadline = t
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.ready.L.Lock()
	defer c.ready.L.Unlock()
	c.readDeadline = t
	c.wakeAt(t)
	return nil
}

// wakeAt wakes readers now, and again at t if that is still to come.
func (c *conn) wakeAt(t time.Time) {
	c.ready.Broadcast()
	if c.alarm != nil {
		c.alarm.Stop()
	}
	if wait := time.Until(t); wait > 0 && !c.closed {
		c.alarm = time.AfterFunc(wait, func() {
			c.ready.L.Lock()
			defer c.ready.L.Unlock()
			c.ready.Broadcast()
		})
	}
}
