// Package fakeserver is an HTTP server that stands in front of a real one and
// fails in scripted ways, on real sockets, while it keeps a journal of what
// each attempt carried and what became of it.
package fakeserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Config describes a fake. With neither Handler nor Upstream, every request
// that meets no fault is answered 200.
type Config struct {
	Handler  http.Handler // the server behind the fake
	Upstream string       // or its URL

	Addr    string          // default 127.0.0.1:0
	Seed    int64           // drives faults that fire by chance
	Dialect dialect.Dialect // default: the reference wire
	Auth    Auth
	// CORS lets pages of any origin call the fake and read its replies.
	CORS bool
	// FreshConnections sends each request upstream on a connection of its own,
	// so that no idle connection can go stale or tie up a one-thread server.
	FreshConnections bool
	// JournalSize is how many attempts the journal keeps; default 10,000.
	JournalSize int

	// Prepare may edit a request on its way upstream.
	Prepare func(out *http.Request, a Attempt)
	// Observe is told of each change to an attempt, in order. It runs under the
	// fake's lock, so it must be quick and must not call the fake.
	Observe func(Attempt)

	Listen func(network, addr string) (net.Listener, error)                  // default net.Listen
	Dial   func(ctx context.Context, network, addr string) (net.Conn, error) // default TCP
	Now    func() time.Time                                                  // default time.Now
}

// Fake is a running fake server. Its methods may be called concurrently.
type Fake struct {
	cfg      Config
	addr     string
	upstream *upstream // nil when there is no server behind the fake
	servers  []*http.Server
	ctx      context.Context // ends at Close
	stop     context.CancelFunc
	serving  sync.WaitGroup

	mu      sync.Mutex
	script  []*scripted
	chance  *rand.Rand
	writes  writeLog
	holds   []*hold
	tokens  tokenTable
	journal journal
}

// Start begins serving.
func Start(cfg Config) (*Fake, error) {
	if cfg.Handler != nil && cfg.Upstream != "" {
		return nil, errors.New("fakeserver: set Handler or Upstream, not both")
	}
	if cfg.Listen == nil {
		cfg.Listen = net.Listen
	}
	if cfg.Dial == nil {
		cfg.Dial = new(net.Dialer).DialContext
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	f := &Fake{
		cfg:     cfg,
		chance:  rand.New(rand.NewPCG(uint64(cfg.Seed), 0)),
		journal: journal{size: cmp.Or(cfg.JournalSize, 10_000)},
	}
	f.ctx, f.stop = context.WithCancel(context.Background())
	if err := f.open(); err != nil {
		f.Close()
		return nil, fmt.Errorf("fakeserver: %w", err)
	}
	return f, nil
}

func (f *Fake) open() (err error) {
	behind := f.cfg.Upstream
	if f.cfg.Handler != nil {
		// On a socket of its own, the handler meets a cut request as a real server would.
		addr, err := f.listen(anyLoopbackPort, f.cfg.Handler, nil)
		if err != nil {
			return err
		}
		behind = "http://" + addr
	}
	if behind != "" {
		base, err := url.Parse(behind)
		if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
			return fmt.Errorf("upstream %q is not an http or https URL", behind)
		}
		f.upstream = newUpstream(base, f.cfg)
	}
	f.addr, err = f.listen(cmp.Or(f.cfg.Addr, anyLoopbackPort), http.HandlerFunc(f.serve), log.New(io.Discard, "", 0))
	return err
}

const anyLoopbackPort = "127.0.0.1:0"

func (f *Fake) listen(addr string, handler http.Handler, errorLog *log.Logger) (string, error) {
	listener, err := f.cfg.Listen("tcp", addr)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ErrorLog: errorLog}
	f.servers = append(f.servers, server)
	f.serving.Go(func() { _ = server.Serve(listener) }) // it ends only by Close
	return listener.Addr().String(), nil
}

// Addr is the host and port that the fake listens on.
func (f *Fake) Addr() string { return f.addr }

// URL is the fake's base URL, with no trailing slash.
func (f *Fake) URL() string { return "http://" + f.addr }

// Close drops whatever is held and closes every connection.
func (f *Fake) Close() {
	f.stop()
	for _, server := range f.servers {
		server.Close()
	}
	if f.upstream != nil {
		f.upstream.close()
	}
	f.serving.Wait()
}
