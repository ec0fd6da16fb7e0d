package fakeserver

import (
	"io"
	"maps"
	"net/http"
	"strings"
	"testing/iotest"
)

// forward sends the request to the server, once, and reads as much of the reply as is held.
func (x *exchange) forward() (response, error) {
	resp, conn, err := x.roundTrip(x.wholeBody())
	if err != nil {
		return response{}, err
	}
	reply := response{Reply: Reply{Status: resp.StatusCode, Header: resp.Header}}
	if resp.StatusCode == http.StatusSwitchingProtocols {
		reply.stream = &stream{ReadCloser: resp.Body}
	} else {
		dropHopByHop(resp.Header)
		x.pointAtFake(resp.Header)
		more := x.hasBody(reply) && x.flows(resp)
		if x.hasBody(reply) && !more {
			reply.body, more, err = readUpTo(resp.Body, resp.ContentLength, x.fake.cfg.Buffer)
		}
		if more {
			reply.stream = &stream{readCloser{resp.Body, conn}, resp.ContentLength}
		}
	}
	switch {
	case err != nil:
		conn.Close()
		return response{}, err
	case reply.stream != nil:
		x.streams = append(x.streams, reply.stream, conn)
	default:
		x.fake.upstream.giveBack(conn)
	}
	reply.Body = keep(reply.Header, reply.body)
	reply.Meaning = x.fake.cfg.Dialect.Mean(reply.Status, reply.Body)
	return reply, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// flows reports whether a reply is passed on as it comes, since it may never
// end. The reply to a write is waited for, so that it can be judged whole.
func (x *exchange) flows(resp *http.Response) bool {
	const eventStream = "text/event-stream"
	if kind := resp.Header.Get("Content-Type"); strings.EqualFold(kind[:min(len(kind), len(eventStream))], eventStream) {
		return true
	}
	return x.passing && x.attempt.Kind == KindOther && resp.ContentLength < 0 && resp.StatusCode < http.StatusMultipleChoices
}

// forwardHalf gives the server the head and half the body, then hangs up on it.
func (x *exchange) forwardHalf() {
	if _, canned := x.cannedReply(); canned || len(x.body) == 0 || x.attempt.Kind == KindToken || x.tokenIsDead() {
		x.forgoDelivery()
		return
	}
	x.delivering = false
	body, length := x.wholeBody()
	cut := io.MultiReader(io.LimitReader(body, half(length, x.body)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if resp, conn, err := x.roundTrip(cut, length); err == nil {
		conn.Close()
		resp.Body.Close()
	}
}

func (x *exchange) roundTrip(body io.Reader, length int64) (*http.Response, *http.ClientConn, error) {
	out := x.outbound(body, length)
	conn, err := x.fake.upstream.borrow(out.Context())
	if err != nil {
		return nil, nil, err
	}
	resp, err := conn.RoundTrip(out)
	if err != nil {
		conn.Close()
	}
	return resp, conn, err
}

// outbound is the request as the server is to get it.
func (x *exchange) outbound(body io.Reader, length int64) *http.Request {
	cfg, base := &x.fake.cfg, x.fake.upstream.base
	target := *base
	target.Path, target.RawPath, target.RawQuery = base.Path+x.r.URL.Path, base.EscapedPath()+x.r.URL.EscapedPath(), x.r.URL.RawQuery

	// A write outlives its client, since a request that has left cannot be called back. A plain read need not.
	ctx := x.fake.ctx
	if x.scripted == nil && x.attempt.Kind == KindOther && x.r.Method == http.MethodGet {
		ctx = x.r.Context()
	}
	out := (&http.Request{Method: x.r.Method, URL: &target, Header: maps.Clone(x.r.Header), Close: cfg.FreshConnections}).WithContext(ctx)
	if length != 0 {
		out.Body, out.ContentLength = io.NopCloser(body), length
	}
	if cfg.Handler != nil {
		out.Host = x.r.Host // the handler has no name of its own
	}
	dropHopByHop(out.Header)
	if protocol := x.r.Header.Get("Upgrade"); protocol != "" && !strings.HasPrefix(protocol, "h2c") {
		out.Header["Connection"], out.Header["Upgrade"], out.Close = []string{"Upgrade"}, []string{protocol}, false
	}
	if _, named := out.Header["User-Agent"]; !named {
		out.Header["User-Agent"] = nil // or net/http adds its own
	}
	if cfg.Prepare != nil {
		out.Header = out.Header.Clone() // its values are the journal's too
		cfg.Prepare(out, *x.attempt)
	}
	return out
}

var hopByHop = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect"}

func dropHopByHop(header http.Header) {
	for _, names := range header["Connection"] {
		for name := range strings.SplitSeq(names, ",") {
			header.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range hopByHop {
		delete(header, name)
	}
}

// pointAtFake rewrites a Location that would lead the client around the fake,
// or through the upstream's own path twice.
func (x *exchange) pointAtFake(header http.Header) {
	location := header.Get("Location")
	if location == "" {
		return
	}
	base, scheme := x.fake.upstream.base, "http://"
	if x.fake.cfg.TLS {
		scheme = "https://"
	}
	if rest, ok := strings.CutPrefix(location, base.String()+"/"); ok {
		header.Set("Location", scheme+x.r.Host+"/"+rest)
	} else if rest, ok := strings.CutPrefix(location, base.EscapedPath()+"/"); ok {
		header.Set("Location", "/"+rest)
	}
}
