package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

// A conn joins a client to the upstream with a link in each direction.
type conn struct {
	proxy   *Proxy
	host    host
	number  uint64 // its place in the order of acceptance
	from    netip.AddrPort
	writers sync.WaitGroup // the portable driver's writes in flight

	mu           sync.Mutex
	up, down     link
	attachments  []*attachment
	dialled      bool
	stalled      bool // a toxic is holding back the dial
	cancelDial   context.CancelFunc
	closed       bool
	alarm        time.Time // what the host was last asked for
	wake         time.Time // the earliest time that this advance wants
	closingSince time.Time
}

func (c *conn) start(p *Proxy, client socket, from netip.AddrPort) {
	c.proxy, c.from = p, from
	c.up = link{conn: c, src: client, dst: undialled{}, counters: &p.upstream, out: queue{limit: outLimit}}
	c.down = link{conn: c, src: undialled{}, dst: client, counters: &p.downstream, out: queue{limit: outLimit}}
	c.retune()
}

// advance does all that can be done without waiting. Every event ends here.
func (c *conn) advance() {
	if c.closed {
		return
	}
	c.wake, c.stalled = time.Time{}, false
	c.up.advance()
	c.down.advance()
	if how := c.outcome(); how != notEnded {
		c.close(how)
		return
	}
	if !c.wake.IsZero() && (c.alarm.IsZero() || c.wake.Before(c.alarm)) {
		c.alarm = c.wake
		c.host.setAlarm(c.alarm)
	}
	if !c.dialled && !c.stalled {
		c.dialled = true
		c.host.dial()
	}
}

func (c *conn) wakeAt(t time.Time) {
	if c.wake.IsZero() || t.Before(c.wake) {
		c.wake = t
	}
}

func (c *conn) ring() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alarm = time.Time{}
	c.advance()
}

// outcome says how the connection closes, if it is time to.
func (c *conn) outcome() ending {
	if c.up.ended == fin && c.down.ended == fin {
		return fin
	}
	if c.up.dst.failed() && c.down.dst.failed() || !c.dialled && c.up.src.failed() {
		return reset
	}
	for _, l := range [...]*link{&c.up, &c.down} {
		how := l.ended
		if how == fin && l.src.failed() {
			how = reset // the sender finished, and has since gone altogether
		}
		if how != hangUp && how != reset {
			continue
		}
		if l.dst.failed() || l.dst.delivered() {
			return how
		}
		c.awaitDelivery()
	}
	return notEnded
}

// awaitDelivery polls, ever more slowly: no event tells that a send queue has emptied.
func (c *conn) awaitDelivery() {
	now := time.Now()
	if c.closingSince.IsZero() {
		c.closingSince = now
	}
	pause := min(200*time.Microsecond+now.Sub(c.closingSince)/4, 100*time.Millisecond)
	c.wakeAt(now.Add(pause))
}

func (c *conn) close(how ending) {
	c.closed = true
	if c.cancelDial != nil {
		c.cancelDial()
	}
	if !c.alarm.IsZero() {
		c.host.setAlarm(time.Time{})
	}
	for _, l := range [...]*link{&c.up, &c.down} {
		l.discard()
		l.dst.close(how)
	}
	c.proxy.forget(c)
}

// connected ends a dial.
func (c *conn) connected(upstream socket, err error) {
	if err != nil {
		c.unreachable(err)
		c.close(reset)
		return
	}
	c.up.dst, c.down.src = upstream, upstream
	c.advance()
}

func (c *conn) unreachable(err error) {
	c.proxy.report(fmt.Errorf("cannot reach the upstream: %w", err))
}

// dialAside dials on a goroutine of its own, so that a slow upstream holds up
// no other client. adopt runs under the conn's lock.
func (c *conn) dialAside(addr string, adopt func(net.Conn) (socket, error)) {
	dial := c.proxy.config.DialFunc
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancelDial = cancel
	c.proxy.workers.Go(func() {
		upstream, err := dial(ctx, "tcp", addr)
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case c.closed && err == nil:
			closeConn(upstream, reset)
		case c.closed:
		case err != nil:
			c.connected(nil, err)
		default:
			c.connected(adopt(upstream))
		}
	})
}
