package dialecttest_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// trial is a set-up and what must come of it.
type trial struct {
	config string // deadzone.yaml, less server
	// serverConfig is the inside of server. With a backend, url and effects are added.
	serverConfig string
	client       client
	backend      *server

	run     string // scenarios, apart by spaces; the default is every client scenario that applies
	breaks  scenarios.Rule
	blind   scenarios.Rule // is unobserved
	skipped string         // part of the reason
	setUp   string         // part of the set-up error
}

const standIn = "stand_in: {}"

// runAll does not use t.Parallel, which would run only a few at once, when they mostly wait.
func runAll(t *testing.T, trials map[string]trial) {
	t.Parallel()
	var all sync.WaitGroup
	for name, tr := range trials {
		all.Go(func() { t.Run(name, tr.check) })
	}
	all.Wait()
}

func (tr trial) target(t *testing.T) suites.Target {
	if tr.backend != nil {
		listening := httptest.NewServer(&backend{server: *tr.backend, notes: map[string]string{}})
		t.Cleanup(listening.Close)
		tr.serverConfig = "url: '" + listening.URL + "', effects: {get: /orders}, " + tr.serverConfig
	}
	file := filepath.Join(t.TempDir(), "deadzone.yaml")
	require.NoError(t, os.WriteFile(file, []byte(tr.config+"\nserver: {"+strings.TrimSuffix(tr.serverConfig, ", ")+"}"), 0o600))
	cfg, err := config.Load(file)
	require.NoError(t, err)
	return refends.Complete(suites.Target{
		Config: cfg,
		Client: suites.HandlerClient("vendor", func(suites.Place) adapter.Handler { return &running{client: tr.client} }),
	}, "")
}

func (tr trial) check(t *testing.T) {
	list, err := scenarios.Select(strings.Fields(tr.run)...)
	require.NoError(t, err)
	if tr.run == "" {
		list = scenarios.Catalog(scenarios.Client)
	}
	suite := suites.Open(t.Context(), tr.target(t), list, suites.Options{})
	defer suite.Close()
	r, err := suite.RunAll(t.Context(), list, 1)
	require.NoError(t, err)
	defer func() {
		if t.Failed() {
			report.Terminal{Out: t.Output()}.Finish(r)
		}
	}()

	if tr.setUp != "" {
		require.Len(t, r.SetUpErrors, 1)
		assert.Contains(t, r.SetUpErrors[0].Message, tr.setUp)
		assert.Equal(t, 2, r.ExitStatus())
		return
	}
	require.Empty(t, r.SetUpErrors)
	for _, result := range r.Results {
		switch {
		case tr.skipped != "":
			assert.Equal(t, report.Skip, result.Verdict, result.Scenario)
			assert.Contains(t, result.Reason, tr.skipped)
		case tr.breaks != "":
			assert.True(t, slices.ContainsFunc(result.Violations, func(v report.Violation) bool { return v.Rule == tr.breaks }),
				"%s should break %s; its verdict is %s %s", result.Scenario, tr.breaks, result.Verdict, result.Reason)
		case tr.run != "" || result.Verdict != report.Skip:
			assert.Equal(t, report.Pass, result.Verdict, "%s %s", result.Scenario, result.Reason)
		}
		if tr.blind != "" {
			assert.Contains(t, result.Unobserved, tr.blind)
		}
	}
}

// with returns a changed copy.
func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func mintingKeys(c *client) { c.newKeys = true }

// deafServer is an address that is ours until the test ends, and hangs up on everyone.
func deafServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
