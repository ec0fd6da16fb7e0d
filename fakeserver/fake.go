// Package fakeserver is an HTTP server that stands in front of a real one and
// fails in scripted ways, on real sockets, while it keeps a journal of what
// each attempt carried and what became of it.
package fakeserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Config describes a fake. With no Handler, Upstream or canned reply, every
// request that meets no fault is answered 200.
type Config struct {
	Handler     http.Handler // the server behind the fake
	Upstream    string       // or its URL
	UpstreamTLS *tls.Config  // for an https Upstream; by default the system's roots are trusted

	// The fake starts with these, and Reset returns it to them.
	Canned []Canned
	Faults []Fault

	Addr    string          // default 127.0.0.1:0
	Seed    int64           // drives faults that fire by chance
	Dialect dialect.Dialect // default: the reference wire
	Auth    Auth
	// CORS lets pages of any origin call the fake and read its replies.
	CORS bool
	// TLS serves https, under a new certificate authority that CA returns. The
	// certificate is for localhost, the address listened on and TLSNames.
	TLS      bool
	TLSNames []string
	// FreshConnections sends each request upstream on a connection of its own,
	// so that no idle connection can go stale or tie up a one-thread server.
	FreshConnections bool
	// Lookups says that no write travels by GET or HEAD. Such a request with a
	// tracer only looks its write up, so it is no attempt and uses up no write's fault.
	Lookups bool
	// Buffer is the longest body that is held whole; default DefaultBuffer. A
	// longer one is streamed, and only this much of it is searched for tracers.
	Buffer int
	// JournalSize is how many attempts the journal keeps; default DefaultJournalSize.
	JournalSize int

	// Prepare may edit a request's path, headers and body on its way upstream.
	Prepare func(out *http.Request, a Attempt)
	// Observe is told of each change to an attempt, in order. It runs under the
	// fake's lock, so it must be quick and must not call the fake.
	Observe func(Attempt)

	Listen func(network, addr string) (net.Listener, error)                  // default net.Listen
	Dial   func(ctx context.Context, network, addr string) (net.Conn, error) // default TCP
	Now    func() time.Time                                                  // default time.Now
}

// Defaults for a Config.
const (
	DefaultBuffer      = 1 << 20
	DefaultJournalSize = 1000
)

func (c *Config) complete() error {
	switch {
	case c.Handler != nil && c.Upstream != "":
		return errors.New("set Handler or Upstream, not both")
	case c.Buffer < 0 || c.JournalSize < 0:
		return errors.New("the buffer and the journal cannot have a negative size")
	case len(c.TLSNames) > 0 && !c.TLS:
		return errors.New("names for the certificate need TLS")
	}
	c.Addr = cmp.Or(c.Addr, anyLoopbackPort)
	c.Buffer, c.JournalSize = cmp.Or(c.Buffer, DefaultBuffer), cmp.Or(c.JournalSize, DefaultJournalSize)
	if c.Listen == nil {
		c.Listen = net.Listen
	}
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	return c.Auth.Validate()
}

// Fake is a running fake server. Its methods may be called concurrently.
type Fake struct {
	cfg      Config
	addr     string
	ca       []byte
	upstream *upstream // nil when there is no server behind the fake
	servers  []*http.Server
	ctx      context.Context // ends at Close
	stop     context.CancelFunc
	serving  sync.WaitGroup // the servers, and every admitted request

	mu       sync.Mutex
	round    context.Context // ends at Reset or Close
	endRound context.CancelFunc
	script   script
	canned   []can // the last is tried first; only appended to, so a request can keep its view
	chance   *rand.Rand
	writes   writeLog
	holds    []*hold
	tokens   tokenTable
	journal  journal
	changed  chan struct{} // closed at the next change; nil if nobody waits
}

// Start begins serving.
func Start(cfg Config) (*Fake, error) {
	f := &Fake{cfg: cfg}
	f.ctx, f.stop = context.WithCancel(context.Background())
	if err := f.open(); err != nil {
		f.Close()
		return nil, fmt.Errorf("fakeserver: %w", err)
	}
	return f, nil
}

func (f *Fake) open() error {
	for _, step := range []func() error{f.cfg.complete, f.begin, f.connect} {
		if err := step(); err != nil {
			return err
		}
	}
	listener, err := f.cfg.Listen("tcp", f.cfg.Addr)
	if err != nil {
		return err
	}
	f.addr = listener.Addr().String()
	if f.cfg.TLS {
		secured, err := f.secure(listener)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		listener = secured
	}
	// Broken connections are the fake's trade, and not worth a line each.
	f.serveOn(listener, &http.Server{Handler: http.HandlerFunc(f.serve), ErrorLog: log.New(io.Discard, "", 0), DisableGeneralOptionsHandler: true})
	return nil
}

// begin starts a round, with the script of the config.
func (f *Fake) begin() error {
	f.round, f.endRound = context.WithCancel(f.ctx)
	f.chance = rand.New(rand.NewPCG(uint64(f.cfg.Seed), 0))
	f.script, f.canned, f.writes = script{}, nil, writeLog{}
	f.journal.clear()
	return f.add(f.cfg.Canned, f.cfg.Faults)
}

func (f *Fake) connect() error {
	behind := f.cfg.Upstream
	if f.cfg.Handler != nil {
		// On a socket of its own, the handler meets a cut request as a real server would.
		listener, err := f.cfg.Listen("tcp", anyLoopbackPort)
		if err != nil {
			return err
		}
		f.serveOn(listener, &http.Server{Handler: f.cfg.Handler})
		behind = "http://" + listener.Addr().String()
	}
	if behind == "" {
		return nil
	}
	base, err := ParseUpstream(behind)
	if err == nil {
		f.upstream = newUpstream(base, &f.cfg)
	}
	return err
}

const anyLoopbackPort = "127.0.0.1:0"

func (f *Fake) serveOn(listener net.Listener, server *http.Server) {
	f.servers = append(f.servers, server)
	f.serving.Go(func() { _ = server.Serve(listener) }) // it ends only by Close
}

// Addr is the host and port that the fake listens on.
func (f *Fake) Addr() string { return f.addr }

// URL is the fake's base URL, with no trailing slash.
func (f *Fake) URL() string {
	if f.cfg.TLS {
		return "https://" + f.addr
	}
	return "http://" + f.addr
}

// Reset returns the fake to how it started, so that one test leaves nothing for
// the next: whatever is held, delayed or stalled is lost, and the journal and
// the writes are forgotten. Tokens stay as they are, live or dead.
func (f *Fake) Reset() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.letGo(AnyWrite, false)
	f.endRound()
	_ = f.begin() // Start has accepted this script
	f.announce()
}

// Close drops whatever is held and closes every connection. Once it returns,
// the journal is final and Observe is not called again.
func (f *Fake) Close() {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	for _, server := range f.servers {
		server.Close()
	}
	f.serving.Wait()
	if f.upstream != nil {
		f.upstream.close()
	}
}
