package fakeserver

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// ParseUpstream reads the URL of a server. Its errors do not repeat the URL, which may hold a secret.
func ParseUpstream(text string) (*url.URL, error) {
	base, err := url.Parse(text)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("the upstream is not an http or https URL, such as http://127.0.0.1:3000")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the upstream URL takes a path, but no credentials, query or fragment")
	}
	base.Path, base.RawPath = strings.TrimSuffix(base.Path, "/"), strings.TrimSuffix(base.RawPath, "/")
	return base, nil
}

// upstream lends connections to the real server. An http.Transport resends a
// request by itself when a reused connection dies; a single connection cannot.
type upstream struct {
	base   *url.URL
	addr   string
	dialer *http.Transport

	mu   sync.Mutex
	idle []idleConn // oldest first
}

type idleConn struct {
	conn   *http.ClientConn
	expiry *time.Timer
}

const (
	maxIdle = 256
	// idleTimeout is shorter than any server's, so that a connection is not reused just as its server closes it.
	idleTimeout = time.Second
)

func newUpstream(base *url.URL, cfg *Config) *upstream {
	dialer := &http.Transport{DialContext: cfg.Dial, DisableCompression: true, TLSClientConfig: cfg.UpstreamTLS.Clone()}
	if dialer.TLSClientConfig != nil {
		dialer.TLSClientConfig.NextProtos = nil // faults are made of HTTP/1.1
	}
	port := cmp.Or(base.Port(), map[string]string{"http": "80", "https": "443"}[base.Scheme])
	return &upstream{base: base, addr: net.JoinHostPort(base.Hostname(), port), dialer: dialer}
}

func (u *upstream) borrow(ctx context.Context) (*http.ClientConn, error) {
	u.mu.Lock()
	for len(u.idle) > 0 {
		last := u.idle[len(u.idle)-1]
		u.idle = slices.Delete(u.idle, len(u.idle)-1, len(u.idle))
		if last.expiry.Stop() && last.conn.Reserve() == nil {
			u.mu.Unlock()
			return last.conn, nil
		}
		last.conn.Close()
	}
	u.mu.Unlock()
	return u.dialer.NewClientConn(ctx, u.base.Scheme, u.addr)
}

// giveBack keeps a connection whose reply has been read, if it can take another request.
func (u *upstream) giveBack(conn *http.ClientConn) {
	if conn.Available() == 0 {
		conn.Close()
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.idle) == maxIdle {
		u.idle[0].close()
		u.idle = slices.Delete(u.idle, 0, 1)
	}
	u.idle = append(u.idle, idleConn{conn, time.AfterFunc(idleTimeout, func() { conn.Close() })})
}

func (c idleConn) close() {
	c.expiry.Stop()
	c.conn.Close()
}

func (u *upstream) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, idle := range u.idle {
		idle.close()
	}
	u.idle = nil
}
