package fakeserver_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// The server takes a request on a reused connection and dies without a word,
// which is when net/http resends. The test shows that it does, too.
func TestARequestIsNeverResent(t *testing.T) {
	for _, c := range []struct{ method, body string }{{"POST", bodyA}, {"POST", ""}, {"DELETE", ""}, {"GET", ""}} {
		t.Run(c.method+" "+c.body, func(t *testing.T) {
			var arrivals atomic.Int32
			server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/warm" {
					return
				}
				arrivals.Add(1)
				panic(http.ErrAbortHandler)
			})
			w := newWorld(t, fakeserver.Config{Upstream: server.URL})
			arrivalsThrough := func(base string) (int32, outcome) {
				arrivals.Store(0)
				var got outcome
				for _, path := range []string{"/warm", "/fatal"} {
					req, _ := http.NewRequest(c.method, base+path, strings.NewReader(c.body))
					req.Header.Set(dialect.KeyHeader, "k")
					got = w.send(req)
				}
				return arrivals.Load(), got
			}
			n, _ := arrivalsThrough(server.URL)
			require.EqualValues(t, 2, n, "straight at the server")

			n, got := arrivalsThrough(w.URL())
			assert.EqualValues(t, 1, n)
			assert.Equal(t, 502, got.status)
			assert.NotEmpty(t, got.header.Get(fakeserver.ErrorHeader))
			attempt := w.ended(2)
			assert.Nil(t, attempt.Server)
			assert.NotEmpty(t, attempt.Unanswered)
			assert.Equal(t, dialect.Retry, attempt.Reply.Meaning)
		})
	}
}

func TestConnectionsAreReusedUnlessTheyMustBeFresh(t *testing.T) {
	for _, fresh := range []bool{false, true} {
		w := newWorld(t, fakeserver.Config{FreshConnections: fresh, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.RemoteAddr)
		})})
		peers := map[string]bool{}
		for range 10 {
			peers[w.get("/").body], peers[w.post(bodyA).body] = true, true
		}
		assert.Equal(t, fresh, len(peers) == 20, "%d connections", len(peers))
	}
}

// watchedConn tells when the fake closes it.
type watchedConn struct {
	net.Conn
	closed chan<- struct{}
}

func (c watchedConn) Close() error {
	select {
	case c.closed <- struct{}{}:
	default:
	}
	return c.Conn.Close()
}

func TestAConnectionThatTheServerClosedIsNotUsed(t *testing.T) {
	server, closed := serve(t, func(http.ResponseWriter, *http.Request) {}), make(chan struct{}, 1)
	w := newWorld(t, fakeserver.Config{Upstream: server.URL, Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return watchedConn{conn, closed}, err
	}})
	w.client = &http.Client{}
	assert.Equal(t, 200, w.post(bodyA).status)
	server.CloseClientConnections()
	<-closed
	assert.Equal(t, 200, w.post(bodyA).status)
}

func TestAServerThatIsDownOrBreaksOffIsABadGateway(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "only this")
	})
	w := newWorld(t, fakeserver.Config{Upstream: server.URL})
	assert.Equal(t, "unexpected EOF", w.post(bodyA).header.Get(fakeserver.ErrorHeader))

	down := newWorld(t, fakeserver.Config{Upstream: server.URL, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }})
	down.client = &http.Client{}
	assert.Equal(t, 502, down.post(bodyA).status)
}

func TestRequestAndReplyPassUnchanged(t *testing.T) {
	requests := make(chan *http.Request, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		w.Header()["Content-Type"] = nil
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.Header().Set("Keep-Alive", "timeout=5")
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.WriteString(w, "<html>")
	})
	w := newWorld(t, fakeserver.Config{Upstream: server.URL + "/api/"})
	reply := readAll(t, w.raw("PUT /a%2Fb//c?x=%20;y HTTP/1.1\r\nHost: fake\r\nConnection: close, X-Hop\r\nX-Hop: 1\r\nX-End: 1\r\nX-End: 2\r\n"+
		"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"))
	r := <-requests
	assert.Equal(t, "PUT /api/a%2Fb//c?x=%20;y", r.Method+" "+r.RequestURI)
	assert.Equal(t, strings.TrimPrefix(server.URL, "http://"), r.Host)
	assert.Equal(t, http.Header{"X-End": {"1", "2"}, "Content-Length": {"2"}}, r.Header)
	assert.Regexp(t, `(?s)^HTTP/1.1 418 .*Set-Cookie: a=1\r\nSet-Cookie: b=2\r\n.*\r\n<html>$`, reply)
	assert.NotRegexp(t, "Content-Type|Keep-Alive", reply)

	assert.Equal(t, "6", w.do(http.MethodHead, "/", "").header.Get("Content-Length"))
}

func TestARedirectDoesNotLeadAroundTheFake(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.Header.Get("To"))
		w.WriteHeader(http.StatusSeeOther)
	})
	w := newWorld(t, fakeserver.Config{Upstream: server.URL + "/api"})
	for to, want := range map[string]string{
		server.URL + "/api/orders/1": w.URL() + "/orders/1",
		"/api/orders/1":              "/orders/1",
		"/apiary":                    "/apiary",
		"https://bank.test/api/pay":  "https://bank.test/api/pay",
	} {
		assert.Equal(t, want, w.post(bodyA, "To", to).header.Get("Location"))
	}
}

func TestPrepareEditsTheRequestAndNotTheJournal(t *testing.T) {
	w := newWorld(t, fakeserver.Config{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Note")) }),
		Prepare: func(out *http.Request, a Attempt) { out.Header["Note"][0] = a.Writes[0].Tracer },
	})
	assert.Equal(t, a, w.post(bodyA, "Note", "as sent").body)
	assert.Equal(t, "as sent", w.ended(1).Header.Get("Note"))
}

func TestAWriteOutlivesItsClientAndAReadDoesNot(t *testing.T) {
	arrived, answer := make(chan struct{}), make(chan struct{})
	w := behind(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		select {
		case <-answer:
		case <-r.Context().Done():
		}
	})
	for _, request := range []string{rawPost(bodyA), "GET /poll HTTP/1.1\r\nHost: fake\r\n\r\n"} {
		conn := w.raw(request)
		<-arrived
		conn.Close()
	}
	assert.Nil(t, w.ended(2).Server)
	close(answer)
	assert.Equal(t, dialect.Saved, w.ended(1).Server.Meaning)
}

func TestTheCertificateIsForTheNamesAskedFor(t *testing.T) {
	w := newWorld(t, fakeserver.Config{TLS: true, TLSNames: []string{"api.test", "10.0.2.2"}})
	handshake := func(name string, ca []byte) error {
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM(ca))
		conn, err := tls.Dial("tcp", w.Addr(), &tls.Config{RootCAs: roots, ServerName: name, NextProtos: []string{"h2", "http/1.1"}})
		if err == nil {
			assert.Equal(t, "http/1.1", conn.ConnectionState().NegotiatedProtocol)
			conn.Close()
		}
		return err
	}
	for _, name := range []string{"localhost", "127.0.0.1", "::1", "api.test", "10.0.2.2"} {
		assert.NoError(t, handshake(name, w.CA()), name)
	}
	assert.Error(t, handshake("other.test", w.CA()))
	assert.Error(t, handshake("localhost", newWorld(t, fakeserver.Config{TLS: true}).CA()))
}

func TestATLSUpstreamIsVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	untrusting := newWorld(t, fakeserver.Config{Upstream: server.URL}).post(bodyA)
	assert.Equal(t, 502, untrusting.status)
	assert.Contains(t, untrusting.header.Get(fakeserver.ErrorHeader), "certificate")

	trust := server.Client().Transport.(*http.Transport).TLSClientConfig
	assert.Equal(t, "HTTP/1.1", newWorld(t, fakeserver.Config{Upstream: server.URL, UpstreamTLS: trust}).post(bodyA).body)
}
