package server_test

import (
	"crypto/rand"
	"flag"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/deadzone/deadzone/internal/cli"
	"github.com/deadzone/deadzone/reference/server"
)

// TestMain also lets the test binary be `deadzone serve`, so that it can be killed.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	_ = flag.Set("rapid.seed", "1") // unless the command line gives another
	goleak.VerifyTestMain(m)
}

var tokens = map[string]string{"ana": "ana", "ana-new": "ana", "office": "office"}

type world struct {
	testing.TB
	*server.Server
	config server.Config
}

func open(t testing.TB, config server.Config) *world {
	t.Helper()
	config.Authenticate, config.Log = server.BearerTokens(tokens), slog.New(slog.DiscardHandler)
	s, err := server.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return &world{TB: t, Server: s, config: config}
}

func (w *world) replica() *world { return open(w.TB, w.config) }

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) get(path string) string { return gjson.Get(r.body, path).String() }

func request(token, method, url, key, body string) *http.Request {
	r, _ := http.NewRequest(method, url, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Idempotency-Key", key)
	r.GetBody = nil // no resends but the test's own
	return r
}

func exchange(client *http.Client, r *http.Request) (reply, error) {
	response, err := client.Do(r)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body)}, err
}

func (w *world) do(token, method, path, key, body string) reply {
	recorder := httptest.NewRecorder()
	w.ServeHTTP(recorder, request(token, method, path, key, body))
	return reply{recorder.Code, recorder.Header(), recorder.Body.String()}
}

func (w *world) post(token, key, body string) reply {
	return w.do(token, http.MethodPost, "/v1/mutations", key, body)
}

// save makes a write that must apply.
func (w *world) save(token, body string) reply {
	w.Helper()
	got := w.post(token, rand.Text(), body)
	assert.Equal(w, http.StatusCreated, got.status, got.body)
	return got
}

func (w *world) read(token, path string) reply {
	w.Helper()
	got := w.do(token, http.MethodGet, path, "", "")
	assert.True(w, got.status == http.StatusOK && gjson.Valid(got.body), "%s: %d %s", path, got.status, got.body)
	return got
}

func (w *world) wantProblem(got reply, status int, kind string) {
	w.Helper()
	assert.Equal(w, status, got.status, got.body)
	assert.Equal(w, "application/problem+json", got.header.Get("Content-Type"))
	assert.Regexp(w, "/"+kind+"$", got.get("type"))
}

func (w *world) wantReplay(first, got reply) {
	w.Helper()
	first.header = first.header.Clone()
	first.header.Set("Idempotent-Replayed", "true")
	assert.Equal(w, first, got)
}
