package suites

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// DefaultParallel is how many scenarios run at once unless Options says
// otherwise. They mostly wait, so it is far more than the number of cores.
const DefaultParallel = 100

// Options are how a suite runs.
type Options struct {
	Parallel int  // default DefaultParallel
	FailFast bool // stop at the first failure that is not a known one
	Network  Network
	// TempDir holds the scenarios' folders. The default is the system's.
	TempDir string
	// BriefPasses leaves the timeline out of a pass, for a caller that only counts them.
	BriefPasses bool
	// Again gives the command that repeats a scenario, for its report.
	Again func(scenario *scenarios.Scenario, seed int64) string
	// Done is told of each result as it comes. Calls never overlap.
	Done func(report.Result)
}

// Suite runs scenarios against one target.
type Suite struct {
	target     Target
	options    Options
	network    Network
	overTCP    bool
	starvation starvation
	launches   turns
	reruns     turns
	stop       func()

	calibrations map[scenarios.Subject]*calibration
	setUpErrors  []report.SetUpError
}

// Open proves the set-up with a few clean writes, for each subject that the
// scenarios judge. A set-up that cannot be judged is not an error here: it is
// the verdict of every scenario that needs it. Close the suite when done.
func Open(ctx context.Context, target Target, list []*scenarios.Scenario, options Options) *Suite {
	s := &Suite{
		target: target, options: options, network: options.Network.orTCP(), overTCP: options.Network.Listen == nil,
		launches: make(turns, 2*runtime.GOMAXPROCS(0)), reruns: make(turns, 2*runtime.GOMAXPROCS(0)),
		calibrations: map[scenarios.Subject]*calibration{},
	}
	watching, stop := context.WithCancel(ctx)
	s.stop = stop
	if s.overTCP {
		go s.starvation.watch(watching)
	}
	for _, subject := range []scenarios.Subject{scenarios.Client, scenarios.Server} {
		runnable := slices.DeleteFunc(slices.Clone(list), func(sc *scenarios.Scenario) bool { return sc.Subject != subject || s.Skip(sc) != "" })
		if len(runnable) > 0 {
			s.preflight(ctx, subject, runnable)
		}
	}
	return s
}

// Parallel is how many scenarios should run at once.
func (s *Suite) Parallel() int {
	return cmp.Or(s.options.Parallel, s.target.Client.Traits().Parallel, DefaultParallel)
}

// Close releases the suite.
func (s *Suite) Close() {
	s.stop()
	if closer, ok := s.target.Client.(io.Closer); ok {
		closer.Close()
	}
}

func (s *Suite) preflight(ctx context.Context, subject scenarios.Subject, list []*scenarios.Scenario) {
	w, err := s.newWorld(ctx, job{scenario: &scenarios.Scenario{Name: "preflight", Subject: subject}})
	if err != nil {
		s.setUpErrors = append(s.setUpErrors, report.SetUpError{Subject: subject, Message: err.Error()})
		return
	}
	var c calibration
	if subject == scenarios.Client {
		var r *clientRun
		if r, err = w.newClientRun(c); err == nil {
			c, err = r.preflight(slices.ContainsFunc(list, switchesUser))
		}
	} else {
		var r *serverRun
		if r, err = w.newServerRun(c); err == nil {
			c, err = r.preflight()
		}
	}
	w.close()
	if err == nil {
		s.calibrations[subject] = &c
		return
	}
	failure := report.SetUpError{Subject: subject, Message: err.Error(), Logs: w.logs()}
	s.secrets(w.snapshot()).Redact(&failure)
	s.setUpErrors = append(s.setUpErrors, failure)
}

func switchesUser(scenario *scenarios.Scenario) bool {
	plan, _ := scenario.Plan() // Run reports a scenario that has none
	return slices.ContainsFunc(plan, func(step scenarios.Step) bool { return step.SignIn != "" })
}

// turns lets only so many do a thing at once.
type turns chan struct{}

// take waits for a turn, or for ctx to end. The turn lasts until release is first called.
func (t turns) take(ctx context.Context) (release func()) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t })
	case <-ctx.Done():
		return func() {}
	}
}

// launchTurn waits for a turn to start a program, and returns the end of that
// turn. Starting is what costs CPU, and a hundred starts at once would starve
// the scenarios already under way. A program that is slow to start for other
// reasons loses its turn, not its start.
func (s *Suite) launchTurn(ctx context.Context) (done func()) {
	release := s.launches.take(ctx)
	timer := time.AfterFunc(time.Second, release)
	return func() {
		timer.Stop()
		release()
	}
}

var errFailFast = errors.New("not run to its end, because another scenario had failed")

// RunAll runs scenarios side by side, and reports on them in the order given.
// If ctx ends first, it returns its cause, with everything cleaned up.
func (s *Suite) RunAll(ctx context.Context, list []*scenarios.Scenario, seed int64) (*report.Report, error) {
	began := time.Now()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	results := make([]report.Result, len(list))
	slots := make(turns, s.Parallel())
	var telling sync.Mutex
	var all sync.WaitGroup
	for _, i := range longestFirst(list) {
		release := slots.take(running)
		all.Go(func() {
			defer release()
			results[i] = s.Run(running, list[i], seed)
			if s.options.FailFast && results[i].Fails() {
				stop(errFailFast)
			}
			if s.options.Done != nil && ctx.Err() == nil {
				telling.Lock()
				defer telling.Unlock()
				s.options.Done(results[i])
			}
		})
	}
	all.Wait()

	r := s.Report(seed, results)
	r.Began, r.DurationMS = began.UTC().Truncate(time.Second), time.Since(began).Milliseconds()
	return r, context.Cause(ctx)
}

// Report puts results under a heading that says what they are about.
func (s *Suite) Report(seed int64, results []report.Result) *report.Report {
	client, server := s.target.Client.Traits(), s.target.Server.Traits()
	r := &report.Report{Format: report.Format, Seed: seed, Client: client.Name, Server: server.Name, SetUpErrors: s.setUpErrors, Results: results}
	if c := s.calibrations[scenarios.Client]; c != nil && c.clientName != "" && c.clientName != client.Name {
		r.Client = c.clientName + " (" + client.Name + ")"
	}
	if !slices.ContainsFunc(results, func(result report.Result) bool { return result.Subject == scenarios.Client }) && len(results) > 0 {
		r.Client = "deadzone's own driver"
	}
	secrets := s.secrets(nil)
	secrets.Redact(&r.Client)
	secrets.Redact(&r.Server)
	return r
}

// longestFirst orders scenarios by a guess at their length, so that the run
// does not end with its slowest scenario starting last.
func longestFirst(list []*scenarios.Scenario) []int {
	order, weights := make([]int, len(list)), make([]time.Duration, len(list))
	for i, scenario := range list {
		order[i] = i
		plan, _ := scenario.Plan() // Run reports a scenario that has none
		for _, step := range plan {
			weights[i] += 2 * time.Millisecond
			if f := step.Fault; f != nil {
				weights[i] += time.Duration(f.Times)*100*time.Millisecond + time.Duration(f.RetryAt) + time.Duration(len(f.Headers))*time.Second
			}
			if step.Launch != "" || step.Freeze != "" {
				weights[i] += 100 * time.Millisecond
			}
		}
		if scenario.Start.Provider != "" {
			weights[i] += time.Second
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	return order
}
