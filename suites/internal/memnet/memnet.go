// Package memnet is a network in memory that behaves as TCP does where it
// matters to a fault: writes are buffered, one direction can be closed, and a
// connection can be reset. It blocks only in ways that testing/synctest can see.
package memnet

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// latency is how long a dial or a write takes. Without it, a program that
// retries at once would keep virtual time from ever moving.
const latency = 500 * time.Microsecond

// Ports are past those of TCP, so that an address which is given to a real dialer by mistake reaches nothing.
const firstPort = 100_000

// Network connects its hosts. The zero value is ready.
type Network struct {
	mu        sync.Mutex
	listeners map[string]*listener
	ports     int
}

// Host is one process's sockets.
type Host struct {
	network *Network
	delay   time.Duration // of each write

	// Guarded by the network's lock.
	dead    bool
	sockets map[socket]struct{}
}

type socket interface{ Close() error }

// Program returns a host for a program under test.
func (n *Network) Program() *Host {
	return &Host{network: n, delay: latency, sockets: map[socket]struct{}{}}
}

// Harness returns a host whose writes never wait, since the proxy makes them under its locks.
func (n *Network) Harness() *Host { return &Host{network: n, sockets: map[socket]struct{}{}} }

// FreeAddress returns an address that nobody has been given.
func (n *Network) FreeAddress() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ports++
	return "127.0.0.1:" + strconv.Itoa(firstPort+n.ports)
}

// Kill closes the host's sockets, as the kernel does for a dead process, and refuses it any more.
func (h *Host) Kill() {
	h.network.mu.Lock()
	sockets := h.sockets
	h.dead, h.sockets = true, nil
	h.network.mu.Unlock()
	for s := range sockets {
		s.Close()
	}
}

func (h *Host) forget(s socket) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	delete(h.sockets, s)
}

// Listen is net.Listen. Port 0 is any free port.
func (h *Host) Listen(_, addr string) (net.Listener, error) {
	n := h.network
	if _, port, _ := net.SplitHostPort(addr); port == "0" {
		addr = n.FreeAddress()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if h.dead || n.listeners[addr] != nil {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Addr: address(addr), Err: syscall.EADDRINUSE}
	}
	l := &listener{host: h, addr: address(addr), arrived: sync.NewCond(&n.mu)}
	if n.listeners == nil {
		n.listeners = map[string]*listener{}
	}
	n.listeners[addr], h.sockets[l] = l, struct{}{}
	return l, nil
}

// Dial is net.Dialer's DialContext.
func (h *Host) Dial(ctx context.Context, _, addr string) (net.Conn, error) {
	fail := func(err error) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: address(addr), Err: err}
	}
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		return fail(ctx.Err())
	}
	n := h.network
	from := address(n.FreeAddress())
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[addr]
	if h.dead || l == nil || l.host.dead {
		return fail(fmt.Errorf("connect: %w", syscall.ECONNREFUSED))
	}
	near, far := connect(h, l.host, from, l.addr)
	h.sockets[near], l.host.sockets[far] = struct{}{}, struct{}{}
	l.backlog = append(l.backlog, far)
	l.arrived.Signal()
	return near, nil
}

type address string

func (address) Network() string  { return "tcp" }
func (a address) String() string { return string(a) }

// listener is guarded by its network's lock.
type listener struct {
	host    *Host
	addr    address
	arrived *sync.Cond
	backlog []*conn
	closed  bool
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Accept() (net.Conn, error) {
	l.arrived.L.Lock()
	defer l.arrived.L.Unlock()
	for len(l.backlog) == 0 {
		if l.closed {
			return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.addr, Err: net.ErrClosed}
		}
		l.arrived.Wait()
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	l.arrived.L.Lock()
	if !l.closed {
		delete(l.host.network.listeners, string(l.addr))
	}
	backlog := l.backlog
	l.closed, l.backlog = true, nil
	l.arrived.Broadcast()
	l.arrived.L.Unlock()

	l.host.forget(l)
	for _, c := range backlog {
		_ = c.SetLinger(0) // it cannot fail
		c.Close()
	}
	return nil
}
