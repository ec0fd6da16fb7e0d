package outbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/pipenet"
)

const (
	retryMin = 20 * time.Millisecond
	retryMax = 200 * time.Millisecond
	timeout  = 500 * time.Millisecond
	poll     = 100 * time.Millisecond
)

// world is a store and a scriptable server, joined by pipes under virtual time.
type world struct {
	t      require.TestingT
	cfg    Config
	server *http.Server
	conns  *pipenet.Listener
	boxes  []*Outbox

	mu       sync.Mutex
	down     bool // dials fail
	skew     time.Duration
	dead     map[string]bool // tokens
	scripts  map[string][]fault
	requests []request
	effects  []request
	receipts map[string]Receipt
	versions map[string]int64
}

// request is an attempt as the server saw it.
type request struct {
	at               time.Time
	path, key, token string
	body             string

	Entity        string
	Payload       struct{ Name string }
	EntityVersion *int64
	OwnVersions   []int64
}

// fault answers an attempt. save applies the write, once, and returns its reply.
type fault func(w http.ResponseWriter, r *http.Request, save func() []byte)

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, t.TempDir())
		defer w.close()
		test(t, w)
	})
}

func newWorld(t require.TestingT, dir string) *world {
	w := &world{
		t: t, dead: map[string]bool{}, scripts: map[string][]fault{},
		receipts: map[string]Receipt{}, versions: map[string]int64{},
	}
	w.cfg = Config{
		Dir: dir, URL: "http://server", User: "ana", Token: "ana",
		Client:   &http.Client{Transport: &http.Transport{DialContext: w.dial, MaxIdleConnsPerHost: 8}},
		RetryMin: retryMin, RetryMax: retryMax, Timeout: timeout, Poll: poll,
		Now: func() (now time.Time) {
			w.with(func() { now = time.Now().Round(0).Add(w.skew) })
			return now
		},
	}
	w.server = &http.Server{Handler: w}
	w.conns = pipenet.Serve(w.server)
	return w
}

func (w *world) close() {
	for _, o := range w.boxes {
		assert.NoError(w.t, o.Close())
	}
	synctest.Wait()
	assert.NoError(w.t, w.server.Close())
}

func (w *world) with(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

func (w *world) open() *Outbox {
	o, err := Open(context.Background(), w.cfg)
	require.NoError(w.t, err)
	w.boxes = append(w.boxes, o)
	synctest.Wait()
	return o
}

func (w *world) relaunch(o *Outbox) *Outbox {
	require.NoError(w.t, o.Close())
	return w.open()
}

// named is a write whose payload tells the server which script to follow.
func named(name, entity string) Write {
	return Write{Entity: entity, Type: "shipment.collected", Payload: map[string]string{"name": name}, Meta: name}
}

func (w *world) append(o *Outbox, write Write) Record {
	r, err := o.Append(context.Background(), write)
	require.NoError(w.t, err)
	return r
}

func (w *world) get(o *Outbox, r Record) Record {
	r, err := o.Get(context.Background(), r.ID)
	require.NoError(w.t, err)
	return r
}

func (w *world) summary(o *Outbox) Summary {
	s, err := o.Summary(context.Background())
	require.NoError(w.t, err)
	return s
}

func (w *world) script(name string, faults ...fault) {
	w.with(func() { w.scripts[name] = append(w.scripts[name], faults...) })
}

// attempts lists the requests for the named write, or for all if name is empty.
func (w *world) attempts(name string) (found []request) {
	w.with(func() { found = slices.Clone(w.requests) })
	return slices.DeleteFunc(found, func(r request) bool { return name != "" && r.Payload.Name != name })
}

func (w *world) applied() (names []string) {
	w.with(func() {
		for _, r := range w.effects {
			names = append(names, r.Payload.Name)
		}
	})
	return names
}

// pass lets virtual time go by, and everything come to rest.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	w.mu.Lock()
	down := w.down
	w.mu.Unlock()
	if down {
		return nil, &net.OpError{Op: "dial", Err: errors.New("network is unreachable")}
	}
	return w.conns.Dial(ctx, network, addr)
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := request{
		at: time.Now(), path: r.URL.Path, body: string(body), key: r.Header.Get("Idempotency-Key"),
		token: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
	}
	_ = json.Unmarshal(body, &req) // a followed redirect has no body, and is logged all the same
	answer := fault(succeed)
	w.with(func() {
		w.requests = append(w.requests, req)
		if script := w.scripts[req.Payload.Name]; len(script) > 0 {
			answer, w.scripts[req.Payload.Name] = script[0], script[1:]
		} else if w.dead[req.token] {
			answer = reply(http.StatusUnauthorized, "")
		}
	})
	answer(rw, r, func() []byte { return w.save(req) })
}

func (w *world) save(req request) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, seen := w.receipts[req.key]; !seen {
		w.versions[req.Entity]++
		w.effects = append(w.effects, req)
		w.receipts[req.key] = Receipt{ID: fmt.Sprint("receipt-", len(w.effects)), Entity: req.Entity, Version: w.versions[req.Entity]}
	}
	body, _ := json.Marshal(w.receipts[req.key])
	return body
}

func succeed(w http.ResponseWriter, _ *http.Request, save func() []byte) {
	w.WriteHeader(http.StatusCreated)
	_, _ = w.Write(save())
}

// reply takes headers as name, value pairs.
func reply(status int, body string, headers ...string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ func() []byte) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func dropRequest(http.ResponseWriter, *http.Request, func() []byte) { panic(http.ErrAbortHandler) }

func blackhole(_ http.ResponseWriter, r *http.Request, _ func() []byte) { <-r.Context().Done() }

func afterSaving(then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, save func() []byte) {
		save()
		then(w, r, save)
	}
}

func halfReply(then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, save func() []byte) {
		body := save()
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
		then(w, r, save)
	}
}

func delayed(d time.Duration, then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, save func() []byte) {
		select {
		case <-time.After(d):
			then(w, r, save)
		case <-r.Context().Done():
		}
	}
}

var (
	reject   = reply(http.StatusUnprocessableEntity, `{"type":"/invalid","detail":"too many crates"}`)
	conflict = reply(http.StatusConflict, `{"type":"/conflict","conflict":{"id":"c1","version":2,"fields":[{"field":"name"}]}}`)
)
