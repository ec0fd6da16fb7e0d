package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// nativeDriver keeps its sockets out of Go's poller and serves them from epoll
// loops. A connection then costs no goroutine, and no read that finds nothing.
type nativeDriver struct {
	proxy    *Proxy
	listener int
	upstream string
	literal  netip.AddrPort // the upstream, if it needs no name lookup
	pipes    pipePool
	running  sync.WaitGroup

	// Only the first loop, which accepts, touches these while it runs.
	loops  []*loop
	resume alarm
}

func driveNatively(p *Proxy, listener net.Listener, upstream string) (driver, error) {
	fd, err := detach(listener.(*net.TCPListener))
	if err != nil {
		return nil, err
	}
	d := &nativeDriver{proxy: p, listener: fd, upstream: upstream}
	if addr, err := netip.ParseAddrPort(upstream); err == nil && addr.Addr().Zone() == "" {
		d.literal = addr
	}
	first, err := newLoop()
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	d.loops = []*loop{first}
	// Accepted sockets inherit the listener's options.
	err = tune(fd, listener.Addr().(*net.TCPAddr).IP.IsLoopback())
	if err == nil {
		_, err = first.watch(fd, unix.EPOLLIN, d)
	}
	if err != nil {
		return nil, errors.Join(err, d.stop())
	}
	d.running.Go(first.run)
	return d, nil
}

func (d *nativeDriver) stop() error {
	d.proxy.mu.Lock()
	loops := d.loops
	d.proxy.mu.Unlock()
	for _, l := range loops {
		l.stop()
	}
	d.running.Wait()
	for _, l := range loops {
		l.close()
	}
	d.pipes.close()
	// A child process that is between fork and exec shares the socket, and would keep the port.
	_ = unix.Shutdown(d.listener, unix.SHUT_RDWR)
	return unix.Close(d.listener)
}

// ready accepts a few clients. The listener is level-triggered, so the rest come round again.
func (d *nativeDriver) ready(uint32) {
	for range 16 {
		if !d.acceptOne() {
			return
		}
	}
}

func (d *nativeDriver) acceptOne() bool {
	fd, from, err := accept(d.listener)
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.ECONNABORTED), errors.Is(err, unix.EINTR):
		return false
	case err != nil:
		d.proxy.report(fmt.Errorf("cannot accept a client: %w", err))
		d.pauseAccepting()
		return false
	}
	n := &nativeConn{driver: d, loop: d.pickLoop()}
	n.conn.host, n.alarm.ring = n, n.conn.ring
	n.client = nativeSocket{owner: n, fd: fd, connected: true, writable: true}
	d.proxy.admit(&n.conn, &n.client, from)

	n.conn.mu.Lock()
	defer n.conn.mu.Unlock()
	if n.client.fd < 0 {
		return true
	}
	if err := n.client.watch(); err != nil {
		d.proxy.report(fmt.Errorf("cannot accept a client: %w", err))
		n.conn.close(reset)
	}
	return true
}

func (d *nativeDriver) pauseAccepting() {
	first := d.loops[0]
	first.rewatch(d.listener, firstWatch, 0)
	d.resume.ring = func() { first.rewatch(d.listener, firstWatch, unix.EPOLLIN) }
	first.setAlarm(&d.resume, time.Now().Add(acceptPause))
}

// pickLoop returns the least busy loop, and starts another while there are cores for it.
func (d *nativeDriver) pickLoop() *loop {
	const maxLoops = 8
	best := d.loops[0]
	for _, l := range d.loops[1:] {
		if l.load() < best.load() {
			best = l
		}
	}
	if best.load() < 2 || len(d.loops) >= min(runtime.GOMAXPROCS(0), maxLoops) {
		return best
	}
	d.proxy.mu.Lock()
	defer d.proxy.mu.Unlock()
	if d.proxy.closed {
		return best
	}
	added, err := newLoop()
	if err != nil {
		return best // the loops that exist can carry the connection
	}
	d.loops = append(d.loops, added)
	d.running.Go(added.run)
	return added
}

// nativeConn is a conn with all that it needs, in one allocation.
type nativeConn struct {
	conn             conn
	driver           *nativeDriver
	loop             *loop
	alarm            alarm
	client, upstream nativeSocket
}

func (n *nativeConn) setAlarm(at time.Time) { n.loop.setAlarm(&n.alarm, at) }

func (n *nativeConn) dial() {
	if !n.driver.literal.IsValid() {
		n.conn.dialAside(n.driver.upstream, func(upstream net.Conn) (socket, error) {
			loopback := upstream.RemoteAddr().(*net.TCPAddr).IP.IsLoopback()
			fd, err := detach(upstream.(*net.TCPConn))
			if err == nil {
				_ = tune(fd, loopback) // package net has already set what matters
			}
			return n.adopt(fd, err)
		})
		return
	}
	n.conn.connected(n.adopt(connect(n.driver.literal)))
}

func (n *nativeConn) adopt(fd int, err error) (socket, error) {
	if err != nil {
		return nil, err
	}
	n.upstream = nativeSocket{owner: n, fd: fd, writable: true}
	if err := n.upstream.watch(); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &n.upstream, nil
}

// detach takes a socket away from package net.
func detach(s interface {
	syscall.Conn
	Close() error
}) (fd int, err error) {
	defer s.Close()
	raw, err := s.SyscallConn()
	if err != nil {
		return -1, err
	}
	controlErr := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, cmp.Or(controlErr, os.NewSyscallError("dup", err))
}

// tune makes small writes leave at once, and suits the socket to its path.
func tune(fd int, loopback bool) error {
	if loopback {
		// Where the system's default is BBR, it paces packets with a timer each,
		// for a link that cannot congest. Reno is always there; without it we are only slower.
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	} else if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1); err != nil {
		return os.NewSyscallError("setsockopt", err)
	}
	return os.NewSyscallError("setsockopt", unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
}

func accept(listener int) (int, netip.AddrPort, error) {
	fd, from, err := syscall.Accept4(listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
	switch from := from.(type) {
	case *syscall.SockaddrInet4:
		return fd, netip.AddrPortFrom(netip.AddrFrom4(from.Addr), uint16(from.Port)), nil
	case *syscall.SockaddrInet6:
		return fd, netip.AddrPortFrom(netip.AddrFrom16(from.Addr), uint16(from.Port)), nil
	}
	return fd, netip.AddrPort{}, err
}

// connect begins a connection, whose outcome arrives as an event.
func connect(to netip.AddrPort) (int, error) {
	var addr unix.Sockaddr
	family := unix.AF_INET
	if ip := to.Addr().Unmap(); ip.Is4() {
		addr = &unix.SockaddrInet4{Addr: ip.As4(), Port: int(to.Port())}
	} else {
		family, addr = unix.AF_INET6, &unix.SockaddrInet6{Addr: ip.As16(), Port: int(to.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	if err = tune(fd, to.Addr().IsLoopback()); err == nil {
		err = unix.Connect(fd, addr)
	}
	if err != nil && !errors.Is(err, unix.EINPROGRESS) {
		unix.Close(fd)
		return -1, fmt.Errorf("connect to %s: %w", to, err)
	}
	return fd, nil
}
