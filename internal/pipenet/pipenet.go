// Package pipenet joins the two sides of a test with net.Pipe, which blocks only
// in ways that testing/synctest can see, and takes no virtual time.
package pipenet

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// Listener accepts the connections that its Dial makes.
type Listener struct {
	addr   string
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// Listen returns a listener that gives addr as its address.
func Listen(addr string) *Listener {
	return &Listener{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

// Serve runs server on a new listener, until the server is closed.
func Serve(server *http.Server) *Listener {
	l := Listen("memory")
	go func() { _ = server.Serve(l) }()
	return l
}

// Dial connects to this listener, whatever address it is given. It waits for Accept.
func (l *Listener) Dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *Listener) Addr() net.Addr { return &net.UnixAddr{Name: l.addr} }
