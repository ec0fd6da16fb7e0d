package deadzonetest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/reference/server"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// specimen runs against the stand-in, which costs far less than a database under the race detector.
func specimen(name string) Simulation {
	return Simulation{Seed: 1, Config: config.Config{Server: config.Server{StandIn: new(config.StandIn)}}, Client: func(dial Dial) adapter.Handler {
		handler, _ := clients.Open(name, dial) // a wrong name fails the start
		return handler
	}}
}

// simulated gives the results that Simulate would turn into subtests.
func simulated(t *testing.T, sim Simulation, names ...string) (results []report.Result, err error) {
	target, _, err := sim.target()
	require.NoError(t, err)
	list, err := scenarios.Select(names...)
	require.NoError(t, err)
	err = sim.withEngine(t, target, list, func(engine *simulator) {
		for _, s := range list {
			results = append(results, engine.Run(t.Context(), s, 1))
		}
	})
	return results, err
}

func verdict(t *testing.T, sim Simulation, name string) report.Result {
	results, err := simulated(t, sim, name)
	require.NoError(t, err)
	return results[0]
}

// reference polls as often as it does in production. Each poll is a query, which takes real time.
func reference() Simulation {
	return Simulation{Runs: 40, Seed: 1, Config: config.Config{Client: config.Client{Timing: config.ClientTiming{PollMS: 500}}}}
}

func TestTheReferenceSurvivesASimulatedSearch(t *testing.T) { Explore(t, reference()) }

// notifyingServer is the reference server as a user's handler would be given, with a provider and replicas.
func notifyingServer() Simulation {
	users := server.BearerTokens(map[string]string{"test-ana": "ana", "test-ana-rotated": "ana", "test-ben": "ben"})
	return Simulation{Runs: 15, Seed: 1, Config: config.Config{Server: refends.Config()}, Server: func(place suites.Place) (http.Handler, error) {
		return server.Open(context.Background(), server.Config{
			DB: filepath.Join(place.Dir, "server.db"), Authenticate: users, Log: slog.New(slog.NewTextHandler(place.Log, nil)),
			NotifyURL: place.NotifyURL, NotifyTimeout: time.Second, NotifyTransport: &http.Transport{DialContext: place.Network.Dial, DisableKeepAlives: true},
		})
	}}
}

func TestACorrectHandlerSurvivesASimulatedSearch(t *testing.T) { Explore(t, notifyingServer()) }

func TestCorrectClientsSurviveASimulatedSearch(t *testing.T) {
	for _, s := range clients.Correct {
		t.Run(s.Name, func(t *testing.T) {
			sim := specimen(s.Name)
			sim.Config.Client, sim.Runs = s.Config.Client, 25
			Explore(t, sim)
		})
	}
}

func TestABugIsFoundShrunkAndRepeated(t *testing.T) {
	sim := specimen("forgets-rejection")
	sim.Out = t.TempDir()
	r, _, err := sim.search(t, true)
	require.NoError(t, err)
	require.Equal(t, "no-loss-after-reject-kill-client", r.Results[0].Scenario)

	file := filepath.Join(sim.Out, r.Results[0].Scenario+".yaml")
	saved, err := scenarios.Load(file)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(saved.Steps), 5)
	assert.Equal(t, report.Fail, verdict(t, sim, file).Verdict)
	Simulate(t, specimen("minimal"), file)
}

func TestProductionBackoffsPassInVirtualTime(t *testing.T) {
	sim := specimen("minimal")
	sim.Config.Client.Timing = config.ClientTiming{RetryMinMS: new(60_000), RetryMaxMS: new(600_000), TimeoutMS: new(30_000)}
	result := verdict(t, sim, "long-outage")
	assert.Equal(t, report.Pass, result.Verdict)
	assert.Greater(t, result.DurationMS, time.Hour.Milliseconds())
}

type countsCalls struct {
	adapter.Handler
	calls *atomic.Int64
}

func (c countsCalls) Handle(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	c.calls.Add(1)
	return c.Handler.Handle(ctx, req)
}

func TestAClientIsSeldomAskedDuringALongBackoff(t *testing.T) {
	file := filepath.Join(t.TempDir(), "backoff.yaml")
	require.NoError(t, os.WriteFile(file, []byte("steps: [{fault: {write: a, status: 503}}, {write: a}, {wait: {write: a, until: settled}}]"), 0o600))
	var calls atomic.Int64
	sim := specimen("minimal")
	correct := sim.Client
	sim.Client = func(dial Dial) adapter.Handler { return countsCalls{correct(dial), &calls} }
	sim.Config.Client.Timing = config.ClientTiming{RetryMinMS: new(600_000), RetryMaxMS: new(600_000)}
	assert.Equal(t, report.Pass, verdict(t, sim, file).Verdict)
	assert.Less(t, calls.Load(), int64(100))
}

// savesAtClose queues in a folder of its own, and moves the queue to the real one only when it is closed.
type savesAtClose struct {
	adapter.Handler
	dir, draft string
}

func (c *savesAtClose) Handle(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	if req.Op == adapter.OpStart {
		c.dir, req.Dir = req.Dir, c.draft
		if err := os.CopyFS(c.draft, os.DirFS(c.dir)); err != nil {
			return adapter.Reply{}, err
		}
	}
	return c.Handler.Handle(ctx, req)
}

func (c *savesAtClose) Close() error {
	c.Handler.Close()
	os.RemoveAll(c.dir)
	return os.CopyFS(c.dir, os.DirFS(c.draft))
}

func TestASimulatedKillGivesNoChanceToTidyUp(t *testing.T) {
	sim := specimen("minimal")
	Simulate(t, sim, "kill-after-accept")
	correct := sim.Client
	sim.Client = func(dial Dial) adapter.Handler { return &savesAtClose{Handler: correct(dial), draft: t.TempDir()} }
	assert.Contains(t, verdict(t, sim, "kill-after-accept").Gist(), "no-loss")
}

// orders keeps its effects in a file, and its keys only in memory.
type orders struct {
	file string
	mu   sync.Mutex
	keys []string
}

func (o *orders) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	o.mu.Lock()
	defer o.mu.Unlock()
	effects, _ := os.ReadFile(o.file) // no file, no effects
	key := r.Header.Get("Idempotency-Key")
	switch {
	case r.Method == http.MethodGet:
		_ = json.NewEncoder(w).Encode(string(effects))
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case !slices.Contains(o.keys, key):
		o.keys = append(o.keys, key)
		_ = os.WriteFile(o.file, append(effects, body...), 0o600) // the probe would show it
	}
}

func TestAHandlerIsExploredAndKilled(t *testing.T) {
	r, _, err := Simulation{
		Seed: 1, Runs: 30,
		Server: func(place suites.Place) (http.Handler, error) {
			return &orders{file: filepath.Join(place.Dir, "orders")}, nil
		},
		Config: config.Config{Server: config.Server{
			Write: &config.Request{Method: http.MethodPost, Path: "/orders", Body: `{"note":"{{tracer}}"}`}, Effects: config.Effects{Get: "/orders"},
		}},
	}.search(t, false)
	require.NoError(t, err)
	var names []string
	for _, result := range r.Results {
		names = append(names, result.Scenario)
	}
	assert.Contains(t, names, "server-bound-after-key-reuse")
	assert.Regexp(t, `server-once-after-\S*(kill-server|crash)`, strings.Join(names, " "))
}

func TestWhatCannotBeSimulatedIsSkippedOrRefused(t *testing.T) {
	assert.Equal(t, report.Skip, verdict(t, specimen("lanes"), "two-instances").Verdict)
	_, _, err := Simulation{Config: config.Config{Client: config.Client{Command: "node adapter.js"}}}.search(t, false)
	assert.ErrorContains(t, err, "cannot run in virtual time")
}

func TestAGoroutineThatOutlivesItsClientIsReported(t *testing.T) {
	sim := specimen("minimal")
	correct := sim.Client
	sim.Client = func(dial Dial) adapter.Handler {
		go func() { <-make(chan struct{}) }()
		return correct(dial)
	}
	_, _, err := sim.search(t, true)
	assert.ErrorContains(t, err, "must stop its goroutines")
}

func TestAClientThatIgnoresItsDialIsASetUpError(t *testing.T) {
	sim := specimen("minimal")
	sim.Client = func(Dial) adapter.Handler { return refadapter.New(nil) }
	_, _, err := sim.search(t, true)
	assert.ErrorContains(t, err, "connect through the dial")
}

// slowToRead yields many times over each read, as a busy scheduler might make it.
type slowToRead struct{ net.Conn }

func (c slowToRead) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	for range 200 {
		runtime.Gosched()
	}
	return n, err
}

func TestASimulatedLookDoesNotRaceTheClient(t *testing.T) {
	file := filepath.Join(t.TempDir(), "look.yaml")
	steps := "steps: [{fault: {write: a, do: reject}}, {write: a}, {wait: {write: a, until: answered}}, {pause: 50ms}, {kill: client}]"
	require.NoError(t, os.WriteFile(file, []byte(steps), 0o600))
	sim := specimen("resends-rejection")
	open := sim.Client
	sim.Client = func(dial Dial) adapter.Handler {
		return open(func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dial(ctx, network, addr)
			return slowToRead{conn}, err
		})
	}
	for range 10 {
		require.Contains(t, verdict(t, sim, file).Gist(), "final")
	}
}

// waitsForItsWrite answers a write only once it is no longer pending.
type waitsForItsWrite struct{ adapter.Handler }

func (c waitsForItsWrite) Handle(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	reply, err := c.Handler.Handle(ctx, req)
	for req.Op == adapter.OpWrite && ctx.Err() == nil {
		if shown, _ := c.Handler.Handle(ctx, adapter.Request{Op: adapter.OpStatus}); len(shown.Pending) == 0 {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return reply, err
}

func TestAWriteMayWaitForAServerThatIsDown(t *testing.T) {
	file := filepath.Join(t.TempDir(), "down.yaml")
	require.NoError(t, os.WriteFile(file, []byte("steps: [{kill: server}, {write: a}]"), 0o600))
	sim := specimen("minimal")
	open := sim.Client
	sim.Config.Server, sim.Client = config.Server{}, func(dial Dial) adapter.Handler { return waitsForItsWrite{open(dial)} }
	result := verdict(t, sim, file)
	assert.Equal(t, report.Pass, result.Verdict, result.Reason)
}

func TestASimulationsFoldersAreInMemoryUnlessTMPDIRSaysOtherwise(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /dev/shm")
	}
	elsewhere := t.TempDir()
	for tmpdir, want := range map[string]string{"": "/dev/shm", elsewhere: elsewhere} {
		t.Setenv("TMPDIR", tmpdir)
		sim := notifyingServer()
		open := sim.Server
		sim.Server = func(place suites.Place) (http.Handler, error) {
			assert.Equal(t, want, filepath.Dir(filepath.Dir(place.Dir)))
			return open(place)
		}
		assert.Equal(t, report.Pass, verdict(t, sim, "replay").Verdict)
	}
}
