package suites

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
)

// request is a request of the harness's own, as bytes. It goes over a socket
// with no HTTP client in between, so nothing is ever resent or redirected, and
// any part of it can be held back.
type request struct {
	http *http.Request
	body []byte
	wire []byte
}

// userHeaders are the configured credentials of a test user.
func (w *world) userHeaders(user scenarios.User) config.Headers {
	switch users := w.cfg.Server.Users; {
	case user == scenarios.Rotated:
		return w.cfg.Server.Rotated
	case user == scenarios.Ben && len(users) > 1:
		return users[1]
	case len(users) > 0:
		return users[0]
	}
	return nil
}

// serverDialect is the dialect that the server itself speaks.
func (w *world) serverDialect() dialect.Dialect {
	if w.suite.target.Server.Traits().Wire == ReferenceWire {
		return w.ownDialect(dialect.Dialect{})
	}
	return w.ownDialect(w.cfg.Dialect)
}

// newRequest fills in a template. If values has a key, it is added where the dialect says.
func (w *world) newRequest(to scenarios.Process, as scenarios.User, template config.Request, values map[string]string) (*request, error) {
	value := func(name string) string { return values[name] }
	base := read(w, func() ServerInstance { return w.servers[to] })
	if base == nil {
		return nil, fmt.Errorf("the %s is not running", to)
	}
	target, err := url.Parse(base.URL() + config.Fill(template.Path, func(name string) string { return url.QueryEscape(values[name]) }))
	if err != nil {
		return nil, err
	}
	body := []byte(config.Fill(template.Body, value))
	header := dialect.Wording{Body: string(body)}.Header()
	for _, headers := range []config.Headers{template.Headers, w.userHeaders(as)} {
		for name, text := range headers {
			header.Set(name, config.Fill(text, value))
		}
	}
	if key := values["key"]; key != "" {
		if body, err = w.serverDialect().Key.Put(key, target, header, body); err != nil {
			return nil, fmt.Errorf("the key cannot be added to the server's write: %w", err)
		}
	}
	req, err := http.NewRequest(strings.ToUpper(cmp.Or(template.Method, http.MethodPost)), target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Replicas answer to one name, as behind a load balancer, so that links built from it agree.
	// One that was already running may be told apart only by its name.
	if first, err := url.Parse(read(w, func() string { return w.firstURL })); err == nil && to == scenarios.Replica && w.cfg.Server.URL == "" {
		req.Host = first.Host
	}
	req.Header, req.Host, req.Close = header, cmp.Or(header.Get("Host"), req.Host), true
	var wire bytes.Buffer
	if err := req.Write(&wire); err != nil {
		return nil, err
	}
	return &request{http: req, body: body, wire: wire.Bytes()}, nil
}

// patience is how long past lock_ms a request may go unanswered.
const patience = 10 * time.Second

// dial opens a connection for r that lasts no longer than ctx does.
func (w *world) dial(ctx context.Context, r *request) (conn net.Conn, hangUp func(), err error) {
	target := r.http.URL
	port := cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme])
	// A duplicate may be made to wait out its original's lock.
	deadline := time.Now().Add(w.cfg.Server.Timing.Lock() + patience)
	dialing, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	socket, err := w.suite.network.Dial(dialing, "tcp", net.JoinHostPort(target.Hostname(), port))
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	_ = socket.SetDeadline(deadline)
	conn = socket
	if target.Scheme == "https" {
		conn = tls.Client(socket, &tls.Config{ServerName: target.Hostname()})
	}
	return conn, func() {
		stop()
		socket.Close()
	}, nil
}

// readReply reads the final reply to r, with its body decompressed.
func (w *world) readReply(conn net.Conn, r *request) (*fakeserver.Reply, error) {
	buffered := bufio.NewReader(conn)
	resp, err := http.ReadResponse(buffered, r.http)
	for err == nil && resp.StatusCode < http.StatusOK {
		resp, err = http.ReadResponse(buffered, r.http)
	}
	if err != nil {
		return nil, err
	}
	body, err := dialect.ReadBody(resp.Body)
	if err == nil {
		body, err = dialect.Decompress(resp.Header, body)
	}
	if err != nil {
		return nil, err
	}
	d := w.serverDialect()
	return &fakeserver.Reply{At: w.now(), Status: resp.StatusCode, Header: resp.Header, Body: body, Meaning: d.Mean(resp.StatusCode, body), Whole: true}, nil
}

// fetch makes a request that is no part of the trouble, and so must succeed. A
// refusal is returned along with its error.
func (w *world) fetch(as scenarios.User, template config.Request, values map[string]string) (*fakeserver.Reply, error) {
	r, err := w.newRequest(scenarios.TheServer, as, template, values)
	if err != nil {
		return nil, err
	}
	conn, hangUp, err := w.dial(w.ctx, r)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	_, writeErr := conn.Write(r.wire)
	reply, err := w.readReply(conn, r)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w", r.http.Method, r.http.URL.Path, errors.Join(writeErr, err))
	case reply.Meaning != dialect.Saved:
		return reply, fmt.Errorf("%s %s was answered %s", r.http.Method, r.http.URL.Path, describeReply(reply))
	}
	return reply, nil
}

func describeReply(reply *fakeserver.Reply) string {
	if body := strings.Join(strings.Fields(string(reply.Body)), " "); body != "" {
		return fmt.Sprintf("%d: %.1000s", reply.Status, body)
	}
	return fmt.Sprint(reply.Status)
}
