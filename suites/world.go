package suites

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/internal/child"
)

// job is one run of one scenario.
type job struct {
	scenario *scenarios.Scenario
	plan     []scenarios.Step
	seed     int64
	reruns   int // how many runs before this one were starved
}

// world is what one run of one scenario has to itself, whichever end it judges.
// Its steps run on one goroutine; others only record, under mu.
type world struct {
	job
	suite  *Suite
	cfg    *config.Config
	chance *mathrand.Rand
	// ctx ends when the run is interrupted, over, or broken; its cause says which.
	ctx   context.Context
	abort context.CancelCauseFunc

	dir       string
	nonce     string // keeps entity names apart when runs share a database
	cleanups  []func()
	clientLog tail
	serverLog tail
	notifyURL string
	firstURL  string // of the first server to be launched
	servers   map[scenarios.Process]ServerInstance
	ports     map[scenarios.Process]int
	tracers   sync.Map // the set of this world's tracers
	changed   chan struct{}

	clockMu  sync.Mutex
	lastTick time.Time

	mu     sync.Mutex
	h      history.History
	byName map[string]*history.Write
}

func (s *Suite) newWorld(ctx context.Context, j job) (*world, error) {
	dir, err := os.MkdirTemp(s.options.TempDir, "deadzone-")
	if err != nil {
		return nil, err
	}
	w := &world{
		job: j, suite: s, cfg: &s.target.Config,
		chance: mathrand.New(mathrand.NewPCG(uint64(j.seed), 1)),
		dir:    dir, nonce: strings.ToLower(rand.Text()[:8]),
		servers: map[scenarios.Process]ServerInstance{}, ports: map[scenarios.Process]int{},
		changed: make(chan struct{}, 1), byName: map[string]*history.Write{},
	}
	w.ctx, w.abort = context.WithCancelCause(ctx)
	w.h = history.History{Subject: j.scenario.Subject, Expect: j.scenario.Expect}
	w.onClose(func() { os.RemoveAll(dir) })
	return w, nil
}

func (w *world) onClose(cleanup func()) { w.cleanups = append(w.cleanups, cleanup) }

var errOver = errors.New("the scenario is over")

func (w *world) close() {
	w.abort(errOver)
	for _, server := range w.servers {
		server.Kill()
	}
	for _, cleanup := range slices.Backward(w.cleanups) {
		cleanup()
	}
}

// now never gives the same time twice, so that a history has one order even
// under a virtual clock that stands still.
func (w *world) now() time.Time {
	w.clockMu.Lock()
	defer w.clockMu.Unlock()
	now := time.Now()
	if !now.After(w.lastTick) {
		now = w.lastTick.Add(1)
	}
	w.lastTick = now
	return now
}

// record changes the history and wakes the steps.
func (w *world) record(change func(h *history.History)) {
	w.mu.Lock()
	change(&w.h)
	w.mu.Unlock()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// read runs f while nothing is being recorded.
func read[T any](w *world, f func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return f()
}

func (w *world) event(kind history.EventKind, p scenarios.Process, detail string) {
	w.record(func(h *history.History) {
		h.Events = append(h.Events, history.Event{At: w.now(), Kind: kind, Process: p, Detail: detail})
	})
}

// snapshot is the history so far, safe from whatever is still being recorded.
func (w *world) snapshot() *history.History {
	return read(w, func() *history.History {
		h := w.h
		h.Attempts, h.Notices, h.Writes = slices.Clone(h.Attempts), slices.Clone(h.Notices), slices.Clone(h.Writes)
		for i, write := range h.Writes {
			h.Writes[i] = new(*write)
		}
		return &h
	})
}

// newWrite makes a write with a tracer of its own or, if like names another, with that one's content.
func (w *world) newWrite(name, entity, like string, fill func(*history.Write)) *history.Write {
	write := &history.Write{Name: name, Tracer: dialect.NewTracer(), Entity: w.entity(cmp.Or(entity, name))}
	w.record(func(h *history.History) {
		if twin := w.byName[like]; twin != nil {
			write.Tracer, write.Entity = twin.Tracer, twin.Entity
		}
		fill(write)
		write.Made = w.now()
		w.tracers.Store(write.Tracer, true)
		w.byName[name] = write
		h.Writes = append(h.Writes, write)
	})
	return write
}

// entity makes a name safe in a URL or a template, and this run's own.
func (w *world) entity(name string) string {
	var safe strings.Builder
	for _, b := range []byte(name) {
		if b >= 'a' && b <= 'z' || b >= '0' && b <= '9' || b == '-' {
			safe.WriteByte(b)
		} else {
			fmt.Fprintf(&safe, "_%02x", b)
		}
	}
	return safe.String() + "-" + w.nonce
}

// matching lists the writes made so far that a step's name stands for.
func (w *world) matching(pattern string) []*history.Write {
	return read(w, func() []*history.Write {
		if write := w.byName[pattern]; write != nil {
			return []*history.Write{write}
		} else if pattern != fakeserver.AnyWrite && !strings.Contains(pattern, "#") {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(w.h.Writes), func(write *history.Write) bool {
			return write.Office || pattern != fakeserver.AnyWrite && !scenarios.Matches(pattern, write.Name)
		})
	})
}

// ownDialect is d, finding only this world's tracers.
func (w *world) ownDialect(d dialect.Dialect) dialect.Dialect {
	d.IsTracer = func(word string) bool {
		_, ours := w.tracers.Load(word)
		return ours
	}
	return d
}

func (w *world) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-w.ctx.Done():
		return context.Cause(w.ctx)
	}
}

func (w *world) place(p scenarios.Process) (Place, error) {
	place := Place{
		Scenario: w.scenario.Name, Network: w.suite.network, Second: p == scenarios.SecondClient || p == scenarios.Replica,
		Dir: filepath.Join(w.dir, "server"), Log: &w.serverLog,
	}
	if p.IsClient() {
		place.Dir, place.Log = filepath.Join(w.dir, "client"), &w.clientLog
	}
	place.Disturbed = slices.ContainsFunc(w.plan, func(step scenarios.Step) bool {
		touched := cmp.Or(step.Ends(), step.Freeze, step.Launch)
		return touched != "" && touched.IsClient() == p.IsClient() || step.Crash != "" && !p.IsClient()
	})
	return place, os.MkdirAll(place.Dir, 0o700)
}

const defaultStartMS = 20_000

func (w *world) launchServer(p scenarios.Process) error {
	place, err := w.place(p)
	if err != nil {
		return err
	}
	if w.ports[p] == 0 && w.suite.overTCP {
		port, reservation, err := child.ReservePort()
		if err != nil {
			return err
		}
		w.ports[p] = port
		w.onClose(func() { reservation.Close() })
	}
	place.Port, place.NotifyURL = w.ports[p], w.notifyURL
	place.StartWait = config.Millis(cmp.Or(w.cfg.Server.Timing.StartMS, defaultStartMS))

	defer w.suite.launchTurn(w.ctx)()
	server, err := w.suite.target.Server.Launch(w.ctx, place)
	if err != nil {
		return fmt.Errorf("the server did not start: %w", err)
	}
	w.record(func(*history.History) { w.servers[p], w.firstURL = server, cmp.Or(w.firstURL, server.URL()) })
	return nil
}

func (w *world) killServer(p scenarios.Process) {
	w.event(history.Killed, p, "")
	server := w.servers[p]
	w.record(func(*history.History) { delete(w.servers, p) })
	server.Kill()
}

func (w *world) relaunchServer(p scenarios.Process) error {
	err := w.launchServer(p)
	if err == nil {
		w.event(history.Launched, p, "")
	}
	return err
}

// serverFailure reports a server that ended without being killed.
func (w *world) serverFailure() error {
	return read(w, func() error {
		for p, server := range w.servers {
			if err := server.Err(); err != nil {
				return fmt.Errorf("the %s ended by itself (%w)", p, err)
			}
		}
		return nil
	})
}
