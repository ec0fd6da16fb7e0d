package explore

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// trials is how often a shrunk scenario is run, to say how well it reproduces.
const trials = 10

// symptom is what a shrunk scenario must go on showing: a broken rule or, if
// rule is empty, that the run could not be judged.
type symptom struct {
	subject scenarios.Subject
	rule    scenarios.Rule
}

// symptomsOf leaves out the violations that only follow from another.
func symptomsOf(r report.Result) (symptoms []symptom) {
	if r.Verdict == report.Error && !r.Missed {
		return []symptom{{subject: r.Subject}}
	}
	for _, v := range r.Violations {
		if s := (symptom{r.Subject, v.Rule}); v.Follows == "" && !slices.Contains(symptoms, s) {
			symptoms = append(symptoms, s)
		}
	}
	return symptoms
}

// failure is a scenario, and a run of it that showed a symptom.
type failure struct {
	scenario *scenarios.Scenario
	result   report.Result
}

// shrinker looks for the least that still shows a symptom. Runs mostly wait, so
// it tries as many edits at once as it can, and then combines those that worked.
type shrinker struct {
	symptom symptom
	// run runs a scenario for the nth time. Each time has another seed, as each `deadzone run` has.
	run   func(s *scenarios.Scenario, n int) report.Result
	skip  func(*scenarios.Scenario) string
	turns chan struct{}
	// until is when to make do with the smallest so far.
	until    time.Time
	cutShort atomic.Bool
}

// outOfTime is asked only where there is more to try.
func (k *shrinker) outOfTime() bool {
	if time.Now().After(k.until) {
		k.cutShort.Store(true)
	}
	return k.cutShort.Load()
}

// standard is what a candidate must do to be kept: fail in so many of so many runs.
type standard struct{ failures, runs int }

var (
	hopeful = standard{2, 2}
	steady  = standard{trials, trials}
	racy    = standard{1, trials / 2}
)

// shrink also returns in how many of its trials the result failed.
func (k *shrinker) shrink(f failure) (failure, int) {
	if k.symptom.rule != scenarios.Expect {
		f.scenario = edited(f.scenario, func(s *scenarios.Scenario) { s.Expect = nil })
	}
	small, n := k.measure(k.reduce(f, hopeful))
	if n == trials {
		return small, n
	}
	// Either a step that made it certain has gone, or it is a race.
	if k.outOfTime() {
		return small.asRace(), n
	}
	if certain := k.first(append(steadier(small.scenario), f.scenario), steady); certain.scenario != nil {
		if small, n := k.measure(k.reduce(certain, steady)); n == trials {
			return small, n
		}
		if certain, n := k.measure(certain); n == trials {
			return certain, n
		}
	}
	small, n = k.measure(k.reduce(small, racy))
	if n < trials && k.symptom.subject == scenarios.Server {
		if again, m := k.try(repeated(small.scenario), trials, k.outOfTime); m > n {
			small, n = again, m
		}
	}
	return small.asRace(), n
}

func (f failure) asRace() failure {
	f.scenario = new(*f.scenario)
	f.scenario.Race = true
	return f
}

func (k *shrinker) measure(f failure) (failure, int) {
	if again, n := k.try(relettered(f.scenario), trials, func() bool { return false }); n > 0 {
		return again, n
	}
	return f, 0
}

// try runs a scenario several times at once, and counts the runs that show the symptom.
// A run is left out if it is too late by the time its turn comes.
func (k *shrinker) try(s *scenarios.Scenario, runs int, tooLate func() bool) (f failure, failures int) {
	if !runnable(s, k.skip) {
		return f, 0
	}
	for _, result := range together(runs, func(n int) (result report.Result) {
		k.turns <- struct{}{}
		defer func() { <-k.turns }()
		if !tooLate() {
			result = k.run(s, n)
		}
		return result
	}) {
		if slices.Contains(symptomsOf(result), k.symptom) {
			f, failures = failure{s, result}, failures+1
		}
	}
	return f, failures
}

// meets gives a failure with no scenario if s falls short of the standard.
func (k *shrinker) meets(s *scenarios.Scenario, want standard) failure {
	if f, n := k.try(s, want.runs, k.outOfTime); n >= want.failures {
		return f
	}
	return failure{}
}

// first gives the earliest of the scenarios that meets the standard. One run of each rules most of them out.
func (k *shrinker) first(list []*scenarios.Scenario, want standard) failure {
	for i, f := range together(len(list), func(i int) failure { return k.meets(list[i], screening(want)) }) {
		if f.scenario != nil && want != racy {
			f = k.meets(list[i], want)
		}
		if f.scenario != nil {
			return f
		}
	}
	return failure{}
}

func screening(want standard) standard {
	if want == racy {
		return racy
	}
	return standard{1, 1}
}

func together[T any](n int, do func(int) T) []T {
	results := make([]T, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { results[i] = do(i) })
	}
	all.Wait()
	return results
}

// reduce edits until no edit is left that keeps the symptom.
func (k *shrinker) reduce(f failure, want standard) failure {
	tried := map[string]bool{string(f.scenario.Marshal()): true}
	for !k.outOfTime() {
		edits := removals(f.scenario)
		// Details are not worth a run each while most of their steps have yet to go.
		const short = 12
		if len(f.scenario.Steps) <= short {
			edits = append(edits, simplifications(f.scenario)...)
		}
		next := k.round(f.scenario, edits, want, tried)
		if next.scenario == nil && len(f.scenario.Steps) > short {
			next = k.round(f.scenario, simplifications(f.scenario), want, tried)
		}
		if next.scenario == nil {
			break
		}
		f = next
	}
	return f
}

// candidate is a scenario with one edit made.
type candidate struct {
	edit
	*scenarios.Scenario
	text  string
	shown failure
}

// screen returns candidates that failed, smallest first. It tries the boldest
// first, as many as can run at once, and stops as soon as some have worked.
func (k *shrinker) screen(s *scenarios.Scenario, edits []edit, want standard, tried map[string]bool) (good []candidate) {
	var candidates []candidate
	listed := map[string]bool{}
	for _, e := range edits {
		c := candidate{edit: e, Scenario: edited(s, e)}
		if c.text = string(c.Marshal()); !tried[c.text] && !listed[c.text] && runnable(c.Scenario, k.skip) {
			listed[c.text], candidates = true, append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return len(a.Steps) - len(b.Steps) })
	for batch := range slices.Chunk(candidates, cap(k.turns)) {
		for i, f := range together(len(batch), func(i int) failure { return k.meets(batch[i].Scenario, screening(want)) }) {
			if batch[i].shown = f; f.scenario != nil {
				good = append(good, batch[i])
			} else {
				tried[batch[i].text] = true
			}
		}
		if len(good) > 0 {
			break
		}
	}
	return good
}

// round returns the smallest failure that the edits give, alone or combined.
// tried holds the scenarios that are not worth another run.
func (k *shrinker) round(s *scenarios.Scenario, edits []edit, want standard, tried map[string]bool) failure {
	good := k.screen(s, edits, want, tried)
	if len(good) == 0 {
		return failure{}
	}
	// Edits that each work may not work together: all of them, then half, and so on.
	var combined []*scenarios.Scenario
	for n := len(good); n > 0; n /= 2 {
		var chosen []edit
		for _, c := range good[:n] {
			chosen = append(chosen, c.edit)
		}
		combined = append(combined, edited(s, chosen...))
	}
	for _, f := range together(len(combined), func(i int) failure { return k.meets(combined[i], want) }) {
		if f.scenario != nil {
			tried[string(f.scenario.Marshal())] = true
			return f
		}
	}
	if k.outOfTime() {
		return good[0].shown
	}
	// The best edit worked only by luck, so go on without it.
	tried[good[0].text] = true
	return k.round(s, edits, want, tried)
}
