package deadzonetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

const (
	// scenariosPerBubble spreads the cost of proving the set-up, and bounds how long a leak goes unnoticed.
	scenariosPerBubble = 200
	// hangLimit is in real time, of which a scenario needs milliseconds.
	hangLimit = time.Minute
)

var errHung = errors.New("a simulated scenario hung. Virtual time moves only while every goroutine waits on a channel, a timer or the given dial: " +
	"look for a mutex that is held across a request or a sleep, real I/O that blocks, or a loop that never waits")

var errSilent = errors.New("the client accepted clean writes and made no connection: it must send them, and connect through the dial that it is given")

// simulator is an engine that runs each scenario in a synctest bubble: one
// bubble for each core, and one scenario at a time in each.
type simulator struct {
	// Suite answers for the target. Its bubble is over, so it runs nothing.
	*suites.Suite
	t       *testing.T
	target  suites.Target
	samples []*scenarios.Scenario

	jobs    chan job
	workers sync.WaitGroup
	// ctx ends, with the cause, if the simulation cannot go on.
	ctx   context.Context
	abort context.CancelCauseFunc
}

// job's channel is made outside the bubbles, as anything that crosses into one must be.
type job struct {
	scenario *scenarios.Scenario
	seed     int64
	done     chan report.Result
}

func startSimulator(t *testing.T, target suites.Target, samples []*scenarios.Scenario) (*simulator, error) {
	s := &simulator{t: t, target: target, samples: samples, jobs: make(chan job)}
	s.ctx, s.abort = context.WithCancelCause(t.Context())
	opened := make(chan *suites.Suite, 1)
	s.workers.Go(func() {
		var first *suites.Suite
		var silent bool
		s.inBubble(func(_ context.Context, suite *suites.Suite, m *machine) {
			first, silent = suite, m.clientRan && !m.clientDialled.Load() && len(suite.Report(0, nil).SetUpErrors) == 0
		})
		if silent {
			s.abort(errSilent)
		}
		if s.ctx.Err() == nil {
			opened <- first
		}
	})
	var err error
	if s.Suite, err = await(s, opened); err != nil {
		return nil, err
	}
	for range runtime.GOMAXPROCS(0) {
		s.workers.Go(s.work)
	}
	return s, nil
}

func await[T any](s *simulator, done <-chan T) (value T, err error) {
	select {
	case value = <-done:
		return value, nil
	case <-time.After(hangLimit):
		s.abort(errHung)
	case <-s.ctx.Done():
	}
	return value, context.Cause(s.ctx)
}

// close says why the simulation broke off, if it did.
func (s *simulator) close() error {
	close(s.jobs)
	if !errors.Is(context.Cause(s.ctx), errHung) {
		s.workers.Wait()
	}
	defer s.abort(nil)
	return context.Cause(s.ctx)
}

func (s *simulator) inBubble(use func(context.Context, *suites.Suite, *machine)) {
	defer func() {
		// A bubble ends with a panic, on this goroutine, if anything in it is still waiting.
		if stuck := recover(); stuck != nil {
			s.abort(fmt.Errorf("%v: a client or handler must stop its goroutines when it is closed", stuck))
		}
	}()
	synctest.Test(s.t, func(t *testing.T) {
		m, target := newMachine(), s.target
		target.Client, target.Server = simulatedClient{target.Client, m}, simulatedServer{target.Server, m}
		harness := m.network.Harness()
		suite := suites.Open(t.Context(), target, s.samples, suites.Options{
			Network: suites.Network{Listen: harness.Listen, Dial: harness.Dial}, TempDir: folderInMemory(), BriefPasses: true,
		})
		use(t.Context(), suite, m)
		suite.Close()
		// Time stops when this returns, so let whatever was asleep wake and see that it is closed.
		time.Sleep(time.Hour + config.Millis(target.Config.Client.Timing.Over(adapter.Timing{}).RetryMaxMS))
	})
}

// folderInMemory is empty if there is none, or if TMPDIR chooses another. No
// simulated kill loses what was written, so flushes to a disk would only cost time.
func folderInMemory() string {
	const shared = "/dev/shm"
	if os.Getenv("TMPDIR") != "" || unix.Access(shared, unix.W_OK) != nil {
		return ""
	}
	return shared
}

func (s *simulator) work() {
	for j := range s.jobs {
		s.inBubble(func(ctx context.Context, suite *suites.Suite, m *machine) {
			for n, more := 1, true; more; n++ {
				result := suite.Run(ctx, j.scenario, j.seed)
				if m.broken != nil {
					result.Verdict, result.Reason, result.Missed, result.Violations = report.Error, m.broken.Error(), false, nil
				}
				m.broken = nil
				j.done <- result
				if more = n < scenariosPerBubble; more {
					j, more = <-s.jobs
				}
			}
		})
	}
}

// Run gives a skip once the simulation has broken off.
func (s *simulator) Run(_ context.Context, scenario *scenarios.Scenario, seed int64) report.Result {
	skipped := report.Result{Scenario: scenario.Name, About: scenario.About, Subject: scenario.Subject, Verdict: report.Skip, Reason: beyondSimulation(scenario)}
	if skipped.Reason != "" {
		return skipped
	}
	j := job{scenario, seed, make(chan report.Result, 1)}
	select {
	case s.jobs <- j:
		if result, err := await(s, j.done); err == nil {
			return result
		}
	case <-s.ctx.Done():
	}
	skipped.Reason = context.Cause(s.ctx).Error()
	return skipped
}

func (s *simulator) Skip(scenario *scenarios.Scenario) string {
	return cmp.Or(beyondSimulation(scenario), s.Suite.Skip(scenario))
}

func beyondSimulation(scenario *scenarios.Scenario) string {
	var steps []scenarios.Step
	for _, step := range scenario.Steps {
		if steps = append(steps, step); step.Repeat != nil {
			steps = append(steps, step.Repeat.Steps...)
		}
	}
	any := func(match func(scenarios.Step) bool) bool { return slices.ContainsFunc(steps, match) }
	switch {
	case any(func(s scenarios.Step) bool { return s.Freeze != "" }):
		return "goroutines cannot be frozen"
	case any(func(s scenarios.Step) bool { return s.Launch == scenarios.SecondClient }) && any(func(s scenarios.Step) bool { return s.Ends().IsClient() }),
		any(func(s scenarios.Step) bool { return s.Launch == scenarios.Replica }) && any(func(s scenarios.Step) bool { return s.Kill != "" || s.Crash != "" }):
		return "a simulated kill replaces the folder, which another instance has open"
	}
	return ""
}
