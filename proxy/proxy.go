// Package proxy is a TCP relay that misbehaves on command: it goes offline,
// resets connections, and applies Toxiproxy's toxics.
//
// Each connection is a state machine that never blocks (conn, link, stage).
// A driver feeds it events: epoll on Linux, and elsewhere, or over a network
// that the caller supplies, goroutines around a net.Conn.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Config describes a proxy. Its callbacks run on the data path, or inside the
// method that caused them, so they must return promptly and not call the proxy.
type Config struct {
	// Listen is the address that clients connect to. Default: a free loopback port.
	Listen string
	// Upstream is the address that each connection is relayed to.
	Upstream string
	// Seed decides every random choice, given the order in which clients connect.
	Seed int64
	// ListenFunc and DialFunc replace TCP. Setting either selects the portable driver.
	ListenFunc func(network, addr string) (net.Listener, error)
	DialFunc   func(ctx context.Context, network, addr string) (net.Conn, error)
	// OnRefuse is called for each connection turned away or cut while offline.
	OnRefuse func()
	// OnError is told when a client cannot be accepted or the upstream reached.
	OnError func(error)
}

// Proxy relays connections to one upstream. It is safe for concurrent use.
type Proxy struct {
	config               Config
	upstream, downstream counters
	held                 atomic.Int64 // bytes in stages
	workers              sync.WaitGroup
	toxics               atomic.Pointer[[]*liveToxic] // replaced, never edited

	control sync.Mutex // serialises changes; taken before any conn's lock
	driver  driver
	addr    string
	tallies map[string]*tally

	mu       sync.Mutex // taken after a conn's lock
	conns    map[*conn]struct{}
	accepted uint64
	offline  bool
	closed   bool
}

// A driver accepts clients and delivers their sockets' events.
type driver interface {
	// stop releases the port and ends the driver's goroutines.
	stop() error
}

// Start returns a proxy that is listening.
func Start(config Config) (*Proxy, error) {
	p := New(config)
	if err := p.Open(config.Listen, config.Upstream); err != nil {
		return nil, err
	}
	return p, nil
}

// New returns a closed proxy, which can be given toxics before Open lets the
// first client in.
func New(config Config) *Proxy {
	p := &Proxy{config: config, tallies: map[string]*tally{}, conns: map[*conn]struct{}{}}
	p.toxics.Store(new([]*liveToxic))
	return p
}

// Open makes a closed proxy listen. Its toxics and counts carry over.
func (p *Proxy) Open(listen, upstream string) error {
	p.control.Lock()
	defer p.control.Unlock()
	if p.driver != nil {
		return errors.New("the proxy is already open")
	}
	if _, _, err := net.SplitHostPort(upstream); err != nil && p.config.DialFunc == nil {
		return fmt.Errorf("upstream %q is not host:port", upstream)
	}
	listenFunc, drive := p.config.ListenFunc, drivePortably
	if listenFunc == nil {
		listenFunc = net.Listen
		if p.config.DialFunc == nil {
			drive = driveNatively
		}
	}
	listener, err := listenFunc("tcp", cmp.Or(listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	addr := listener.Addr().String()
	if p.config.DialFunc == nil && leadsTo(upstream, addr) {
		listener.Close()
		return fmt.Errorf("the proxy on %s would be its own upstream", addr)
	}
	p.addr = addr
	p.set(&p.closed, false)
	p.driver, err = drive(p, listener, upstream)
	return err
}

// leadsTo reports whether a dial of upstream would plainly reach the listener at addr. It looks up no name.
func leadsTo(upstream, addr string) bool {
	to, err := netip.ParseAddrPort(strings.Replace(upstream, "localhost:", "127.0.0.1:", 1))
	own, _ := netip.ParseAddrPort(addr)
	return upstream == addr || err == nil && to.Port() == own.Port() &&
		(to.Addr() == own.Addr() || to.Addr().IsLoopback() && own.Addr().IsUnspecified())
}

// Addr is the address that the proxy listens on, or last listened on.
func (p *Proxy) Addr() string {
	p.control.Lock()
	defer p.control.Unlock()
	return p.addr
}

// Close closes every connection and the port, and waits for the proxy's goroutines.
func (p *Proxy) Close() error {
	p.control.Lock()
	defer p.control.Unlock()
	if p.driver == nil {
		return nil
	}
	p.set(&p.closed, true)
	p.cutAll(hangUp)
	err := p.driver.stop()
	p.driver = nil
	p.workers.Wait()
	return err
}

// SetOffline(true) resets every live connection, and from then on each new one
// as soon as it is accepted. Once it returns, no further byte crosses.
func (p *Proxy) SetOffline(offline bool) {
	cut := 0
	p.control.Lock()
	p.set(&p.offline, offline)
	if offline {
		cut = p.cutAll(reset)
	}
	p.control.Unlock()
	for range cut {
		p.refused()
	}
}

// Offline reports what SetOffline last set.
func (p *Proxy) Offline() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.offline
}

// Reset sends a RST to both ends of every live connection.
func (p *Proxy) Reset() {
	p.control.Lock()
	defer p.control.Unlock()
	p.cutAll(reset)
}

// Traffic counts the bytes of one stream, over all connections.
type Traffic struct {
	Received, Sent int64
}

// Stats is what a proxy has carried since it was made.
type Stats struct {
	// Connections is the number open now.
	Connections          int
	Upstream, Downstream Traffic
}

type counters struct {
	received, sent atomic.Int64
}

func (c *counters) load() Traffic { return Traffic{c.received.Load(), c.sent.Load()} }

// Stats includes the bytes of connections that are still open.
func (p *Proxy) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{len(p.conns), p.upstream.load(), p.downstream.load()}
}

func (p *Proxy) set(flag *bool, value bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*flag = value
}

// live returns the open connections, oldest first.
func (p *Proxy) live() []*conn {
	p.mu.Lock()
	conns := slices.Collect(maps.Keys(p.conns))
	p.mu.Unlock()
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.number, b.number) })
	return conns
}

func (p *Proxy) cutAll(how ending) (cut int) {
	for _, c := range p.live() {
		c.mu.Lock()
		if !c.closed {
			c.close(how)
			cut++
		}
		c.mu.Unlock()
		c.writers.Wait()
	}
	return cut
}

// admit starts to relay for a newly accepted client, or turns it away.
func (p *Proxy) admit(c *conn, client socket, from netip.AddrPort) {
	c.mu.Lock()
	defer c.mu.Unlock()

	p.mu.Lock()
	offline, closed := p.offline, p.closed
	if !offline && !closed {
		p.accepted++
		c.number = p.accepted
		p.conns[c] = struct{}{}
	}
	p.mu.Unlock()

	if offline {
		p.refused()
	}
	if offline || closed {
		client.close(reset)
		return
	}
	c.start(p, client, from)
}

func (p *Proxy) forget(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c)
}

func (p *Proxy) refused() {
	if p.config.OnRefuse != nil {
		p.config.OnRefuse()
	}
}

func (p *Proxy) report(err error) {
	if p.config.OnError != nil {
		p.config.OnError(err)
	}
}
