package fakeserver_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	Fault   = fakeserver.Fault
	Attempt = fakeserver.Attempt
	Wording = dialect.Wording
)

// Two writes, and a body for each.
const (
	a, b         = "dzaaaaaaaaaaaaaaaaaaaa", "dzbbbbbbbbbbbbbbbbbbbb"
	bodyA, bodyB = `{"note":"` + a + `"}`, `{"note":"` + b + `"}`
)

// ledger is a server that applies every whole request it gets.
type ledger struct {
	mu      sync.Mutex
	applied []string
	cut     chan string // bodies that ended early
}

func receipt(n int) string { return fmt.Sprintf(`{"receipt":"r%d"}`, n) }

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		l.cut <- string(body)
		return
	}
	l.mu.Lock()
	l.applied = append(l.applied, string(body))
	n := len(l.applied)
	l.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	fmt.Fprint(w, receipt(n))
}

func (l *ledger) effects() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]string{}, l.applied...)
}

// world is a fake, a client of it and, unless the config names another server, a ledger behind it.
type world struct {
	*fakeserver.Fake
	t      *testing.T
	server *ledger
	client *http.Client

	observed *sync.Cond
	latest   map[int]Attempt
}

func newWorld(t *testing.T, cfg fakeserver.Config, faults ...Fault) *world {
	w := &world{t: t, server: &ledger{cut: make(chan string, 100)}, observed: sync.NewCond(new(sync.Mutex)), latest: map[int]Attempt{}}
	if cfg.Handler == nil && cfg.Upstream == "" && cfg.Canned == nil {
		cfg.Handler = w.server
	}
	cfg.Observe = func(a Attempt) {
		w.observed.L.Lock()
		defer w.observed.L.Unlock()
		w.latest[a.ID] = a
		w.observed.Broadcast()
	}
	var err error
	w.Fake, err = fakeserver.Start(cfg)
	require.NoError(t, err)
	t.Cleanup(w.Close)
	require.NoError(t, w.Script(faults...))
	w.client = w.Client()
	w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return w
}

func scripted(t *testing.T, faults ...Fault) *world {
	return newWorld(t, fakeserver.Config{}, faults...)
}

func behind(t *testing.T, handler http.HandlerFunc, faults ...Fault) *world {
	return newWorld(t, fakeserver.Config{Handler: handler}, faults...)
}

// await returns an attempt once it is as wanted.
func (w *world) await(id int, wanted func(Attempt) bool) Attempt {
	w.observed.L.Lock()
	defer w.observed.L.Unlock()
	for w.latest[id].ID == 0 || !wanted(w.latest[id]) {
		w.observed.Wait()
	}
	return w.latest[id]
}

func (w *world) received(id int) { w.await(id, func(Attempt) bool { return true }) }

func (w *world) ended(id int) Attempt {
	return w.await(id, func(a Attempt) bool { return !a.Ended.IsZero() })
}

// outcome is what a client saw. With a status, err is about the body.
type outcome struct {
	status int
	header http.Header
	body   string
	err    error
}

// request takes headers as a name, then its value.
func (w *world) request(method, path string, body io.Reader, headers ...string) *http.Request {
	req, err := http.NewRequestWithContext(w.t.Context(), method, w.URL()+path, body)
	assert.NoError(w.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Add(headers[i], headers[i+1])
	}
	return req
}

func (w *world) send(req *http.Request) outcome {
	resp, err := w.client.Do(req)
	if err != nil {
		return outcome{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return outcome{resp.StatusCode, resp.Header, string(body), err}
}

func (w *world) do(method, path, body string, headers ...string) outcome {
	return w.send(w.request(method, path, strings.NewReader(body), headers...))
}

func (w *world) post(body string, headers ...string) outcome {
	return w.do(http.MethodPost, "/orders", body, headers...)
}

func (w *world) get(path string, headers ...string) outcome {
	return w.do(http.MethodGet, path, "", headers...)
}

// postHeld returns once the fake holds n requests, this one among them.
func (w *world) postHeld(n int, body string, headers ...string) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- w.post(body, headers...) }()
	require.NoError(w.t, w.AwaitHeld(w.t.Context(), n))
	return done
}

// raw sends text on a socket of its own.
func (w *world) raw(text string) net.Conn {
	conn, err := net.Dial("tcp", w.Addr())
	require.NoError(w.t, err)
	w.t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(w.t, err)
	return conn
}

func rawPost(body string) string {
	return fmt.Sprintf("POST /orders HTTP/1.1\r\nHost: fake\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func readAll(t *testing.T, r io.Reader) string {
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(text)
}

func always(f Fault) Fault {
	f.Times = fakeserver.Always
	return f
}

func on(write string, f Fault) Fault {
	f.Write = write
	return f
}
