package idempotency_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const maxBody = 1000

// shop saves each body as an order, and then answers as its hook says.
type shop struct {
	*testing.T
	source string
	db     *store.DB
	layer  *idempotency.Layer
	runs   atomic.Int64
	hook   func(*idempotency.Write) (status int)
}

func openShop(t *testing.T, source string, timeout time.Duration) *shop {
	db, err := store.Open(t.Context(), source)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	require.NoError(t, db.Migrate(t.Context(), "shop", `CREATE TABLE orders (body BYTEA)`))
	layer, err := idempotency.New(t.Context(), db, idempotency.Config{
		User:    func(r *http.Request) (string, error) { return r.Header.Get("User"), nil },
		MaxBody: maxBody, Timeout: timeout, Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	s := &shop{T: t, source: source, db: db, layer: layer}
	s.answer(http.StatusCreated)
	return s
}

func (s *shop) answer(status int) { s.hook = func(*idempotency.Write) int { return status } }

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.runs.Add(1)
	write := idempotency.From(r.Context())
	if write == nil {
		return
	}
	body, _ := io.ReadAll(r.Body)
	assert.Equal(s, string(write.Body), string(body))
	_, _ = write.Tx.Exec(r.Context(), `INSERT INTO orders VALUES ($1)`, body)
	w.Header().Set("Location", "/orders/"+rand.Text())
	w.Header().Set("Set-Cookie", "session=secret")
	w.WriteHeader(s.hook(write))
	fmt.Fprint(w, rand.Text(), "\x00\xff")
}

type option func(*http.Request)

func header(name string, values ...string) option {
	return func(r *http.Request) { r.Header[name] = values }
}

func (s *shop) post(key, body string, options ...option) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(body))
	r.Header.Set("User", "ana")
	r.Header.Set("Idempotency-Key", key)
	for _, apply := range options {
		apply(r)
	}
	w := httptest.NewRecorder()
	s.layer.Wrap(s).ServeHTTP(w, r)
	return w
}

func (s *shop) wantOrders(want int) {
	s.Helper()
	var got int
	require.NoError(s, s.db.QueryRow(s.Context(), `SELECT COUNT(*) FROM orders`).Scan(&got))
	assert.Equal(s, want, got, "orders")
}

func (s *shop) wantProblem(got *httptest.ResponseRecorder, status int, kind string) {
	s.Helper()
	assert.Equal(s, status, got.Code)
	assert.Equal(s, "application/problem+json", got.Header().Get("Content-Type"))
	assert.Regexp(s, "/"+kind+"$", gjson.Get(got.Body.String(), "type").Str)
}

func (s *shop) wantReplay(first, got *httptest.ResponseRecorder) {
	s.Helper()
	assert.Equal(s, first.Code, got.Code)
	assert.Equal(s, first.Body.String(), got.Body.String())
	assert.Equal(s, http.Header{"Location": first.Header()["Location"], idempotency.ReplayedHeader: {"true"}}, got.Header())
}

func zip(text string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, text)
	w.Close()
	return zipped.String()
}

var contract = map[string]func(*shop){
	"a retry replays, however it is spelt": func(s *shop) {
		first := s.post(`"k\"1"`, `{"a":1,"b":"x"}`)
		assert.Empty(s, first.Header().Get(idempotency.ReplayedHeader))
		assert.NotEmpty(s, first.Header().Get("Set-Cookie"))
		s.wantReplay(first, s.post(`k"1`, ` { "b": "\u0078", "a": 1.0 }`))
		s.wantReplay(first, s.post(`k"1`, zip(`{"a":1,"b":"x"}`), header("Content-Encoding", "gzip")))
		s.wantReplay(first, openShop(s.T, s.source, 0).post(`k"1`, `{"a":1,"b":"x"}`))
		s.wantOrders(1)
	},
	"a key is bound to content and operation": func(s *shop) {
		const body = `{"id":9007199254740993}`
		first := s.post("k", body)
		s.wantProblem(s.post("k", `{"id":9007199254740992}`), 422, "key-reused")
		s.wantProblem(s.post("k", body, func(r *http.Request) { r.Method = http.MethodPut }), 422, "key-reused")
		s.wantProblem(s.post("k", body, func(r *http.Request) { r.URL.Path = "/refunds" }), 422, "key-reused")
		s.wantProblem(s.post("k", body, func(r *http.Request) { r.URL.RawQuery = "n=2" }), 422, "key-reused")
		s.wantReplay(first, s.post("k", body))
		s.post("text", "1.0")
		s.wantProblem(s.post("text", "1"), 422, "key-reused")
		s.wantOrders(2)
	},
	"other keys and other users are other writes": func(s *shop) {
		s.post("k", "")
		s.post("K", "")
		s.post(strings.Repeat("é", 255), "")
		s.post("k", "", header("User", "ben"))
		s.wantOrders(4)
	},
	"duplicates race across replicas": func(s *shop) {
		replicas := []*shop{s, openShop(s.T, s.source, 0)}
		const rounds = 10
		for round := range rounds {
			var burst sync.WaitGroup
			replies := make([]*httptest.ResponseRecorder, 16)
			for i := range replies {
				burst.Go(func() { replies[i] = replicas[i%2].post(fmt.Sprint(round), fmt.Sprint("body ", i/8)) })
			}
			burst.Wait()
			winners, losers := replies[:8], replies[8:]
			if winners[0].Code != http.StatusCreated {
				winners, losers = losers, winners
			}
			for i := range winners {
				assert.Equal(s, winners[0].Body.String(), winners[i].Body.String())
				s.wantProblem(losers[i], 422, "key-reused")
			}
		}
		assert.EqualValues(s, rounds, replicas[0].runs.Load()+replicas[1].runs.Load())
		s.wantOrders(rounds)
	},
	"a passing failure keeps nothing": func(s *shop) {
		for _, status := range []int{401, 408, 425, 429, 500, 503} {
			s.answer(status)
			assert.Equal(s, status, s.post("k", "").Code)
		}
		s.hook = func(*idempotency.Write) int { panic("bug") }
		assert.Panics(s, func() { s.post("k", "") })
		s.wantOrders(0)
		s.answer(http.StatusCreated)
		assert.Equal(s, http.StatusCreated, s.post("k", "").Code)
		s.wantOrders(1)
	},
	"success is not sent unless it commits": func(s *shop) {
		s.hook = func(write *idempotency.Write) int {
			_, _ = write.Tx.Exec(s.Context(), `INSERT INTO nowhere VALUES (1)`)
			return http.StatusCreated
		}
		s.wantProblem(s.post("k", ""), 503, "unavailable")
		s.wantOrders(0)
	},
	"a rejection is final, and keeps its effects only if asked": func(s *shop) {
		s.answer(http.StatusForbidden)
		first := s.post("k", "")
		s.hook = func(write *idempotency.Write) int { write.KeepEffects = true; return http.StatusConflict }
		s.wantReplay(first, s.post("k", ""))
		s.wantOrders(0)
		s.wantReplay(s.post("kept", ""), s.post("kept", ""))
		s.wantOrders(1)
	},
	"a hang-up does not part effect from key": func(s *shop) {
		ctx, hangUp := context.WithCancel(s.Context())
		s.hook = func(*idempotency.Write) int { hangUp(); return http.StatusCreated }
		first := s.post("k", "", func(r *http.Request) { *r = *r.WithContext(ctx) })
		assert.Equal(s, http.StatusCreated, first.Code)
		s.wantReplay(first, s.post("k", ""))
		s.wantOrders(1)
	},
	"a duplicate that waits too long is told to retry": func(s *shop) {
		impatient, err := idempotency.New(s.Context(), s.db, idempotency.Config{
			User: func(*http.Request) (string, error) { return "ana", nil }, Timeout: 20 * time.Millisecond,
		})
		require.NoError(s, err)
		s.hook = func(*idempotency.Write) int {
			s.wantProblem((&shop{T: s.T, layer: impatient}).post("k", ""), 409, "in-flight")
			return http.StatusCreated
		}
		s.wantReplay(s.post("k", ""), s.post("k", ""))
	},
	"a request that is refused unread does not spend its key": func(s *shop) {
		body := func(body io.Reader) option {
			return func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(body), -1 }
		}
		huge, gzipped := strings.Repeat("x", maxBody+1), header("Content-Encoding", "gzip")
		s.wantProblem(s.post("k", "", body(iotest.TimeoutReader(strings.NewReader("half")))), 408, "incomplete")
		s.wantProblem(s.post("k", huge), 413, "too-large")
		s.wantProblem(s.post("k", "", body(strings.NewReader(huge))), 413, "too-large")
		s.wantProblem(s.post("k", zip(huge), gzipped), 413, "too-large")
		s.wantProblem(s.post("k", "plain", gzipped), 400, "invalid")
		s.wantProblem(s.post("k", "", header("Content-Encoding", "br")), 415, "unsupported-encoding")
		s.wantProblem(s.post("k", "", header("User")), 401, "unauthorized")
		s.wantProblem(s.post("k", "", header("Idempotency-Key")), 400, "key-missing")
		s.wantProblem(s.post(`""`, ""), 400, "key-missing")
		s.wantProblem(s.post("k", "", header("Idempotency-Key", "k", "k2")), 400, "key-invalid")
		for _, key := range []string{`"k`, `"\x00"`, "\xff", `"\xff"`, strings.Repeat("k", 256)} {
			s.wantProblem(s.post(key, ""), 400, "key-invalid")
		}
		assert.Zero(s, s.runs.Load())
		assert.Equal(s, http.StatusCreated, s.post("k", huge[1:]).Code)
	},
	"reads pass through": func(s *shop) {
		s.post("", "", func(r *http.Request) { r.Method = http.MethodGet })
		assert.EqualValues(s, 1, s.runs.Load())
	},
	"pruning leaves tombstones": func(s *shop) {
		fresh := s.post("fresh", "")
		s.post("old", "")
		require.NoError(s, s.db.Write(s.Context(), func(tx *store.Tx) error {
			_, _ = tx.Exec(s.Context(), `UPDATE idempotency_keys SET created_at = 0 WHERE key = 'old'`)
			_, err := tx.Exec(s.Context(), `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
				INSERT INTO idempotency_keys (owner, key, fingerprint, created_at, status) SELECT 'u' || i % 7, 'k' || i, '', 0, 200 FROM n`)
			return err
		}))
		for _, want := range []int64{2501, 0} {
			pruned, err := s.layer.Prune(s.Context(), time.Now().Add(-time.Hour))
			require.NoError(s, err)
			assert.Equal(s, want, pruned)
		}
		s.wantProblem(s.post("old", ""), 410, "key-expired")
		s.wantReplay(fresh, s.post("fresh", ""))
		s.wantOrders(2)
	},
}

func TestContract(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) { test(openShop(t, newDatabase(t), 0)) })
		}
	})
}
