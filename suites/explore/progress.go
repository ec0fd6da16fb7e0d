package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// Counts says what became of generated scenarios. Each is in one count.
type Counts struct {
	Passed, Failed int
	// Missed broke no rule, but some of their trouble never happened, so they prove less than they meant to.
	Missed int
	Errors int
}

// Runs is how many there were.
func (c Counts) Runs() int { return c.Passed + c.Failed + c.Missed + c.Errors }

// Progress is how far a search has come.
type Progress struct {
	Counts
	Elapsed   time.Duration
	Coverage  map[scenarios.Subject]Coverage
	Found     int // distinct failures
	Shrinking int
	// Unshrunk counts failures that were left as they are, for want of time or because of FailFast.
	Unshrunk int
	// CommonestMiss is the reason that was most often given for missing some trouble.
	CommonestMiss string
}

// noteMiss counts only the first few reasons, which are likely to hold the commonest. The caller holds s.mu.
func (s *Search) noteMiss(reason string) {
	const most = 200
	if s.misses[reason] > 0 || len(s.misses) < most {
		s.misses[reason]++
	}
}

// Progress may be called at any time, from any goroutine.
func (s *Search) Progress() Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := Progress{Coverage: map[scenarios.Subject]Coverage{}, Found: len(s.findings), Unshrunk: s.unshrunk}
	for _, f := range s.fronts {
		p.Elapsed = time.Since(s.began)
		p.Counts = Counts{p.Passed + f.Passed, p.Failed + f.Failed, p.Missed + f.Missed, p.Errors + f.Errors}
		if f.barren == nil {
			p.Coverage[f.subject] = f.judged.coverage(f.generator)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(s.misses)) {
		if s.misses[reason] > s.misses[p.CommonestMiss] {
			p.CommonestMiss = reason
		}
	}
	for _, c := range s.cases {
		if c.shrinking {
			p.Shrinking++
		}
	}
	return p
}

// String is the progress on one line.
func (p Progress) String() string {
	if len(p.Coverage) == 0 {
		return "checking the set-up"
	}
	var met, all, pairs int
	for _, c := range p.Coverage {
		met, all, pairs = met+len(c.Met), all+len(c.Met)+len(c.Unmet), pairs+c.Pairs
	}
	line := fmt.Sprintf("%.0f s: %d run, %d failed, %d distinct; %d/%d troubles, %d pairs", p.Elapsed.Seconds(), p.Runs(), p.Failed, p.Found, met, all, pairs)
	if p.Shrinking > 0 {
		line += fmt.Sprintf("; shrinking %d", p.Shrinking)
	}
	return line
}

// Summary says, in a few lines, what was run and what that covered.
func (p Progress) Summary() string {
	lines := []string{p.sentence()}
	if p.CommonestMiss != "" {
		lines = append(lines, "The commonest miss: "+p.CommonestMiss+".")
	}
	if p.Unshrunk > 0 {
		lines = append(lines, fmt.Sprintf("%d more failures were not shrunk; search again once those reported are mended.", p.Unshrunk))
	}
	for _, subject := range slices.Sorted(maps.Keys(p.Coverage)) {
		lines = append(lines, p.Coverage[subject].lines(subject)...)
	}
	return strings.Join(lines, "\n")
}

func (c Counts) sentence() string {
	text := fmt.Sprintf("Generated scenarios: %d passed, %d failed", c.Passed, c.Failed)
	if c.Errors > 0 {
		text += fmt.Sprintf(", %d could not be judged", c.Errors)
	}
	if c.Missed > 0 {
		text += fmt.Sprintf(", %d broke no rule but missed some of their trouble", c.Missed)
	}
	return text + "."
}

func (c Coverage) lines(subject scenarios.Subject) []string {
	lines := []string{fmt.Sprintf("The %s met %d of %d kinds of trouble, in %d pairs and %d triples.", subject, len(c.Met), len(c.Met)+len(c.Unmet), c.Pairs, c.Triples)}
	if len(c.Unmet) > 0 {
		lines = append(lines, "  Not met yet: "+strings.Join(c.Unmet, ", "))
	}
	for _, reason := range slices.Sorted(maps.Keys(c.LeftOut)) {
		lines = append(lines, fmt.Sprintf("  Left out: %s (%s)", strings.Join(c.LeftOut[reason], ", "), reason))
	}
	return lines
}

func (s *Search) report() *report.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	var results []report.Result
	for _, f := range s.findings {
		results = append(results, f.report())
	}
	for _, f := range s.fronts {
		if r := f.remainder(); r.Verdict != "" {
			results = append(results, r)
		}
	}
	r := s.engine.Report(s.options.Seed, results)
	r.Began, r.DurationMS = s.began.UTC().Truncate(time.Second), time.Since(s.began).Milliseconds()
	return r
}

// remainder stands for all the scenarios that led to no finding, so that a report
// does not grow with the search. It has no verdict if there were none.
func (f *front) remainder() (r report.Result) {
	switch {
	case f.barren != nil:
		r = *f.barren
	case f.Passed > 0:
		slices.Sort(f.unobserved)
		r = report.Result{Verdict: report.Pass, Unobserved: f.unobserved, Notes: f.judged.coverage(f.generator).lines(f.subject)}
	case f.Failed+f.Errors == 0:
		r = report.Result{Verdict: report.Error, Reason: "no generated scenario met all of its trouble; search for longer"}
	}
	r.Scenario, r.About, r.Subject, r.Level = "generated-"+string(f.subject), f.sentence(), f.subject, scenarios.RetrySafe
	r.Violations = []report.Violation{}
	return r
}
