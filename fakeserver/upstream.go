package fakeserver

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing/iotest"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// upstream carries requests to the real server, each at most once. net/http
// resends on a reused connection if it can rewind the body, so bodies here
// cannot be rewound, and a request without one gets a fresh connection.
type upstream struct {
	base          *url.URL
	pooled, fresh *http.Transport
}

func newUpstream(base *url.URL, cfg Config) *upstream {
	fresh := &http.Transport{DialContext: cfg.Dial, DisableCompression: true, DisableKeepAlives: true}
	u := &upstream{base: base, pooled: fresh, fresh: fresh}
	if !cfg.FreshConnections {
		u.pooled = &http.Transport{DialContext: cfg.Dial, DisableCompression: true, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Second}
	}
	return u
}

func (u *upstream) close() { u.pooled.CloseIdleConnections() }

var hopByHop = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect"}

func withoutHopByHop(header http.Header) http.Header {
	header = header.Clone()
	for _, name := range hopByHop {
		header.Del(name)
	}
	return header
}

// roundTrip outlives the client's connection: a request that has left cannot be called back.
func (x *exchange) roundTrip(body io.Reader) (*http.Response, error) {
	u := x.fake.upstream
	target := *u.base
	target.Path = strings.TrimSuffix(u.base.Path, "/") + x.r.URL.Path
	target.RawPath = strings.TrimSuffix(u.base.EscapedPath(), "/") + x.r.URL.EscapedPath()
	target.RawQuery = x.r.URL.RawQuery
	out := (&http.Request{Method: x.r.Method, URL: &target, Header: withoutHopByHop(x.r.Header)}).WithContext(x.fake.ctx)
	transport := u.fresh
	if len(x.body) > 0 {
		transport, out.Body, out.ContentLength = u.pooled, io.NopCloser(body), int64(len(x.body))
	}
	if prepare := x.fake.cfg.Prepare; prepare != nil {
		prepare(out, *x.attempt)
	}
	return transport.RoundTrip(out)
}

func (x *exchange) forward() (Reply, error) {
	if x.fake.upstream == nil {
		return x.madeUp(dialect.Wording{Status: http.StatusOK, Body: "{}"}, dialect.Saved), nil
	}
	resp, err := x.roundTrip(bytes.NewReader(x.body))
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	body, err := dialect.ReadBody(resp.Body)
	return Reply{Status: resp.StatusCode, Header: withoutHopByHop(resp.Header), Body: body}, err
}

// forwardHalf gives the server the head and half the body, then hangs up on it.
func (x *exchange) forwardHalf() {
	if x.fake.upstream == nil || len(x.body) == 0 || x.attempt.Kind == KindToken {
		return
	}
	half := io.MultiReader(bytes.NewReader(x.body[:len(x.body)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if resp, err := x.roundTrip(half); err == nil {
		resp.Body.Close()
	}
}
