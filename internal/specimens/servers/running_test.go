package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/internal/specimens/specimentest"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// running is a specimen that is already running, behind a front that may answer in its place.
func running(t *testing.T, front func(*httptest.Server, http.ResponseWriter, *http.Request) (answered bool)) suites.Target {
	dir := t.TempDir()
	orders := (&server{dir: dir, journal: openJournal(dir)}).routes()
	var web *httptest.Server
	web = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if front == nil || !front(web, w, r) {
			orders.ServeHTTP(w, r)
		}
	}))
	web.Start()
	t.Cleanup(web.Close)
	cfg := specimen(t)
	cfg.Server.Command, cfg.Server.Replicas, cfg.Server.URL = "", false, web.URL
	cfg.Server.Write.Headers = config.Headers{"Entity": "{{entity}}"}
	return targetOf(cfg)
}

func TestServerAtURLIsNeverKilled(t *testing.T) {
	t.Parallel()
	r := run(t, running(t, nil), 1)
	assertPasses(t, r, "restart-replay", "crash-mid-write", "two-replicas", "notify-delivered", "notify-failed", "notify-unknown", "notify-disabled")
	assert.Equal(t, 0, r.ExitStatus())
}

func TestTroubleThatBreaksNoRuleIsAnError(t *testing.T) {
	t.Parallel()
	specimentest.SideBySide(t, 8, map[string]func(*httptest.Server, http.ResponseWriter){
		"stopped accepting connections": func(web *httptest.Server, _ http.ResponseWriter) {
			web.Listener.Close()
			panic(http.ErrAbortHandler)
		},
		"every attempt of write a with 429": func(_ *httptest.Server, w http.ResponseWriter) { w.WriteHeader(http.StatusTooManyRequests) },
	}, func(t *testing.T, reason string, trouble func(*httptest.Server, http.ResponseWriter)) {
		r := run(t, running(t, func(web *httptest.Server, w http.ResponseWriter, r *http.Request) bool {
			troubled := strings.HasPrefix(r.Header.Get("Entity"), "a-")
			if troubled {
				trouble(web, w)
			}
			return troubled
		}), 1, "replay")
		assert.Equal(t, report.Error, r.Results[0].Verdict, specimentest.Story(r, r.Results[0]))
		assert.Contains(t, r.Results[0].Reason, reason)
	})
}
