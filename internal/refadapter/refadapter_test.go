package refadapter_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/pipenet"
	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/suites/adapter"
)

// session is an adapter and a server, joined by pipes in a synctest bubble. The
// server answers by entity name, and takes only tokens that start with "live".
type session struct {
	t       *testing.T
	dir     string
	handler adapter.Handler
	server  *pipenet.Listener

	mu       sync.Mutex
	requests []string // the token, key and body of each write
}

func inSession(t *testing.T, test func(*session)) {
	synctest.Test(t, func(t *testing.T) {
		s := &session{t: t, dir: t.TempDir()}
		server := &http.Server{Handler: s}
		s.server = pipenet.Serve(server)
		s.handler = refadapter.New(s.server.Dial)
		defer server.Close()
		defer func() { require.NoError(t, s.handler.Close()) }()
		test(s)
	})
}

func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var sent struct{ Entity, User string }
	assert.NoError(s.t, json.Unmarshal(body, &sent))
	if r.URL.Path == "/token" {
		fmt.Fprintf(w, `{"token":"live-fresh-%s"}`, sent.User)
		return
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	s.mu.Lock()
	s.requests = append(s.requests, fmt.Sprintf("%s %s %s", token, r.Header.Get("Idempotency-Key"), body))
	s.mu.Unlock()
	switch {
	case !strings.HasPrefix(token, "live"):
		w.WriteHeader(http.StatusUnauthorized)
	case sent.Entity == "bad":
		w.WriteHeader(http.StatusUnprocessableEntity)
	case sent.Entity == "contested":
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"type":"/conflict","conflict":{"id":"c","fields":[{"field":"crates","server":{"value":12},"yours":{"value":14}}]}}`)
	default:
		fmt.Fprintf(w, `{"receipt":"r","entity":%q,"version":2}`, sent.Entity)
	}
}

func (s *session) ask(format string, args ...any) adapter.Reply {
	var req adapter.Request
	require.NoError(s.t, json.Unmarshal(fmt.Appendf(nil, format, args...), &req))
	return adapter.Answer(s.t.Context(), s.handler, req)
}

func (s *session) do(format string, args ...any) adapter.Reply {
	s.t.Helper()
	reply := s.ask(format, args...)
	require.Empty(s.t, reply.Error)
	return reply
}

func (s *session) start(more string) adapter.Reply {
	return s.do(`{"op":"start","url":"http://server","dir":%q,"user":"ana","token":"live-ana","token_url":"http://server/token",
		"timing":{"retry_min_ms":20,"retry_max_ms":200,"timeout_ms":500}%s}`, s.dir, more)
}

func (s *session) write(label, entity, more string) {
	s.do(`{"op":"write","write":%q,"entity":%q,"type":"shipment.collected","payload":{"crates":14}%s}`, label, entity, more)
}

// settled is the status after a second of virtual time.
func (s *session) settled() adapter.Status {
	time.Sleep(time.Second)
	synctest.Wait()
	return s.do(`{"op":"status"}`).Status
}

func TestLabelsSurviveARelaunchAndAreNeverSent(t *testing.T) {
	inSession(t, func(s *session) {
		started := s.start(`,"online":false`)
		assert.Equal(t, "deadzone reference outbox", started.Name)
		assert.ElementsMatch(t, strings.Fields("network auth users shared conflicts depends delete cap clock"), started.Can)
		s.write("label-one", "s1", "")
		s.write("label-two", "bad", "")
		require.NoError(t, s.handler.Close())

		s.handler = refadapter.New(s.server.Dial)
		s.start(`,"online":false`)
		assert.Equal(t, []string{"label-one", "label-two"}, s.settled().Pending)
		assert.Empty(t, s.requests)

		s.do(`{"op":"network","online":true}`)
		assert.Equal(t, adapter.Status{Pending: []string{}, Attention: []string{"label-two"}}, s.settled())
		assert.Len(t, s.requests, 2)
		assert.NotContains(t, fmt.Sprint(s.requests), "label")
	})
}

func TestConflictsAndDependencies(t *testing.T) {
	inSession(t, func(s *session) {
		s.start("")
		s.write("a", "contested", `,"version":1`)
		s.write("b", "s1", `,"after":["a"]`)
		s.write("c", "s2", "")
		s.settled()
		s.write("d", "s3", `,"after":["c"]`)
		assert.Equal(t, adapter.Status{
			Pending: []string{"b"}, Attention: []string{"a"},
			Conflicts: []adapter.Conflict{{Write: "a", Field: "crates", Mine: []byte("14"), Theirs: []byte("12")}},
		}, s.settled())
		assert.Contains(t, fmt.Sprint(s.requests), `"entityVersion":1`)
	})
}

func TestUndoWithdrawsOnlyWhatHasNotLeft(t *testing.T) {
	inSession(t, func(s *session) {
		s.start(`,"online":false`)
		s.write("a", "s1", `,"delete":true`)
		s.write("b", "s2", `,"delete":true,"type":"shipment.deleted"`)
		s.do(`{"op":"undo","write":"a"}`)
		s.do(`{"op":"network","online":true}`)
		assert.Empty(t, s.settled().Pending)
		require.Len(t, s.requests, 1)
		assert.Contains(t, s.requests[0], `"entity":"s2","type":"shipment.deleted"`)
		assert.NotEmpty(t, s.ask(`{"op":"undo","write":"b"}`).Error)
	})
}

func TestSignInRefreshAndClock(t *testing.T) {
	inSession(t, func(s *session) {
		s.start(`,"clock_offset_ms":86400000`)
		s.do(`{"op":"signin","user":"ben","token":"dead"}`)
		s.write("a", "s1", "")
		s.do(`{"op":"clock","clock_offset_ms":-86400000}`)
		assert.Empty(t, s.settled().Pending)
		require.Len(t, s.requests, 2)
		assert.Equal(t, strings.Replace(s.requests[0], "dead", "live-fresh-ben", 1), s.requests[1])
	})
}

func TestCap(t *testing.T) {
	inSession(t, func(s *session) {
		s.start(`,"online":false,"cap_bytes":30`)
		s.write("a", "s1", "")
		assert.False(t, s.settled().NearCap)
		s.write("b", "s1", "")
		assert.True(t, s.settled().NearCap)
		assert.Contains(t, s.ask(`{"op":"write","write":"c","entity":"s1","type":"t","payload":{"n":1}}`).Error, "full")
	})
}

func TestRefusals(t *testing.T) {
	inSession(t, func(s *session) {
		assert.Contains(t, s.ask(`{"op":"status"}`).Error, "before start")
		s.start("")
		assert.Contains(t, s.ask(`{"op":"start"}`).Error, "already started")
		assert.Contains(t, s.ask(`{"op":"flush"}`).Error, `unknown operation "flush"`)
		assert.Contains(t, s.ask(`{"op":"network"}`).Error, `"online"`)
		assert.Contains(t, s.ask(`{"op":"clock"}`).Error, `"clock_offset_ms"`)
	})
}
