// Package explore looks for the bugs that no scenario was written for. It makes
// up scenarios, has an engine run and judge them, and shrinks each distinct
// failure to a short scenario file.
//
//	search := explore.New(target, options)
//	suite := suites.Open(ctx, target, search.Samples(), suites.Options{BriefPasses: true})
//	defer suite.Close()
//	report := search.Run(ctx, suite)
package explore

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/report"
)

// Engine runs and judges scenarios. A [suites.Suite] is one.
type Engine interface {
	Run(ctx context.Context, scenario *scenarios.Scenario, seed int64) report.Result
	Skip(scenario *scenarios.Scenario) string
	Report(seed int64, results []report.Result) *report.Report
}

// DefaultShrinkFor is several times what a failure usually takes to shrink.
const DefaultShrinkFor = 2 * time.Minute

// Options say what to search and for how long.
type Options struct {
	Subjects []scenarios.Subject // the ends to judge, which take turns
	Seed     int64               // fixes the scenarios and their order

	// Without names kinds of trouble to leave out, so that a failure that one of them
	// always causes does not use up the search. CheckTroubles validates them.
	Without []string

	// For and Runs end the making of scenarios, whichever comes first; zero is no
	// limit. The failures that have been found by then are still shrunk.
	For  time.Duration
	Runs int
	// ShrinkFor bounds the shrinking of one failure. The default is DefaultShrinkFor.
	ShrinkFor time.Duration
	FailFast  bool // stop at the first failure that is not a known one
	Parallel  int  // default: as for a suite

	// Out is the folder that failures are saved in. Without one, each is written out in its notes.
	Out string
	// Again gives the command that repeats a saved scenario.
	Again func(scenario *scenarios.Scenario, seed int64) string
	// Found is told of each distinct failure once it is shrunk. Calls never overlap, and must not call the search.
	Found func(report.Result)
}

// Search is one exploration of a target.
type Search struct {
	target  suites.Target
	options Options
	engine  Engine
	turns   chan struct{}
	work    sync.WaitGroup

	mu       sync.Mutex
	began    time.Time
	halted   bool
	fronts   []*front
	cases    map[symptom]*caseload
	findings []*finding
	unshrunk int
	misses   map[string]int // how often each reason was given
}

// front is the search of one subject.
type front struct {
	*generator
	Counts
	judged     *combinations
	unobserved []scenarios.Rule
	// barren is the result to report if no scenario can be run.
	barren *report.Result
}

// New prepares a search.
func New(target suites.Target, options Options) *Search {
	return &Search{
		target: target, options: options, cases: map[symptom]*caseload{}, misses: map[string]int{},
		turns: make(chan struct{}, cmp.Or(options.Parallel, target.Client.Traits().Parallel, suites.DefaultParallel)),
	}
}

// Samples are the scenarios to open a suite for, so that it proves all of the set-up that the search will use.
func (s *Search) Samples() (list []*scenarios.Scenario) {
	for _, subject := range s.options.Subjects {
		for _, sample := range samples(s.target, subject) {
			list = append(list, sample.scenario(subject))
		}
	}
	return list
}

// Run searches, once. The report has a result for each distinct failure, and one
// for all the other scenarios of each subject. If ctx ends first, it holds what
// had been found by then.
func (s *Search) Run(ctx context.Context, engine Engine) *report.Report {
	fronts := s.open(engine)
	for n := 1; len(fronts) > 0 && (s.options.Runs == 0 || n <= s.options.Runs); n++ {
		f := fronts[(n-1)%len(fronts)]
		scenario := f.next()
		s.turns <- struct{}{}
		if scenario == nil || s.isOver() || ctx.Err() != nil {
			<-s.turns
			break
		}
		scenario.Name = "generated-" + strconv.Itoa(n)
		s.work.Go(func() {
			defer func() { <-s.turns }()
			s.record(ctx, f, failure{scenario, engine.Run(ctx, scenario, s.options.Seed)})
		})
	}
	s.work.Wait()
	return s.report()
}

// open returns the subjects that can be searched.
func (s *Search) open(engine Engine) (fronts []*front) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.engine, s.began = engine, time.Now()
	setUp := engine.Report(s.options.Seed, nil).SetUpErrors
	for _, subject := range s.options.Subjects {
		f := &front{generator: newGenerator(s.target, subject, s.options.Seed, engine.Skip), judged: newCombinations()}
		f.leaveOut(s.options.Without)
		switch {
		case slices.ContainsFunc(setUp, func(e report.SetUpError) bool { return e.Subject == subject }):
			f.barren = &report.Result{Verdict: report.Error, Reason: report.SetUpFailed}
		case len(f.possible) == 0 || f.next() == nil:
			f.barren = &report.Result{Verdict: report.Skip, Reason: cmp.Or(f.leftOut[retry], "no kind of trouble is left to try")}
		default:
			fronts = append(fronts, f)
		}
		s.fronts = append(s.fronts, f)
	}
	return fronts
}

// skip keeps shrinking within the troubles that the search itself may use.
func (s *Search) skip(scenario *scenarios.Scenario) string {
	if troubles := troublesIn(scenario); !s.target.Client.Traits().Browser && (slices.Contains(troubles, closeTab) || slices.Contains(troubles, crashTab)) {
		return "the client has no tab"
	}
	if slices.ContainsFunc(words(troublesIn(scenario)), func(t string) bool { return slices.Contains(s.options.Without, t) }) {
		return leftOutOnRequest
	}
	return s.engine.Skip(scenario)
}

func (s *Search) isOver() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.over()
}

// over is for callers that hold s.mu.
func (s *Search) over() bool {
	return s.halted || s.options.For > 0 && time.Since(s.began) >= s.options.For
}

func (s *Search) record(ctx context.Context, f *front, run failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r := run.result; {
	case r.Verdict == report.Skip: // interrupted
		return
	case r.Verdict == report.Pass:
		f.Passed++
	case r.Verdict == report.Fail:
		f.Failed++
	case r.Missed:
		f.Missed++
		s.noteMiss(r.Reason)
	default:
		f.Errors++
	}
	if run.result.Verdict != report.Error {
		f.judged.add(troublesIn(run.scenario))
	}
	for _, rule := range run.result.Unobserved {
		if !slices.Contains(f.unobserved, rule) {
			f.unobserved = append(f.unobserved, rule)
		}
	}
	for _, sign := range symptomsOf(run.result) {
		s.admit(ctx, sign, run)
	}
}
