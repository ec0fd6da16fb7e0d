package explore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// A bug that breaks most scenarios must not turn the search into endless shrinking.
const (
	mostShrinks = 6  // of one symptom
	mostWaiting = 32 // failures of one symptom, of which the shortest are kept
)

// caseload is the failures that share a symptom. They are shrunk one at a time,
// since the first finding often accounts for the rest.
type caseload struct {
	waiting   []failure
	shrinking bool
	shrinks   int
	findings  []*finding
}

// explains counts a scenario as a repeat if it has all that some finding takes.
func (c *caseload) explains(s *scenarios.Scenario) bool {
	troubles := troublesIn(s)
	i := slices.IndexFunc(c.findings, func(f *finding) bool { return f.reproduced != 0 && f.pattern.matches(troubles) })
	if i >= 0 {
		c.findings[i].repeats++
	}
	return i >= 0
}

func (c *caseload) has(match func(report.Result) bool) bool {
	return slices.ContainsFunc(c.findings, func(f *finding) bool { return match(f.result) })
}

// admit takes in a failure. The caller holds s.mu.
func (s *Search) admit(ctx context.Context, sign symptom, f failure) {
	c := s.cases[sign]
	// Another of the same symptom is kept, in case the first does not reproduce.
	if s.halted && (c == nil || !c.shrinking) {
		s.unshrunk++
		return
	}
	// With no known failures, there is no need to shrink it to know that it fails the run.
	s.halted = s.halted || s.options.FailFast && f.result.Fails() && len(s.target.Config.KnownFailures) == 0
	if c == nil {
		c = new(caseload)
		s.cases[sign] = c
	}
	if c.explains(f.scenario) {
		return
	}
	c.waiting = append(c.waiting, f)
	slices.SortStableFunc(c.waiting, func(a, b failure) int { return len(a.scenario.Steps) - len(b.scenario.Steps) })
	// The one that is dropped could be the only one that known_failures does not excuse.
	if len(c.waiting) > mostWaiting && (len(s.target.Config.KnownFailures) == 0 || c.has(report.Result.Fails)) {
		s.unshrunk += len(c.waiting) - mostWaiting
		c.waiting = slices.Delete(c.waiting, mostWaiting, len(c.waiting))
	}
	if !c.shrinking {
		c.shrinking = true
		s.work.Go(func() {
			for f, ok := s.nextCase(ctx, c); ok; f, ok = s.nextCase(ctx, c) {
				s.conclude(c, s.investigate(ctx, sign, f))
			}
		})
	}
}

// nextCase always gives a symptom's first failure, so that the end of the search hides no broken rule.
func (s *Search) nextCase(ctx context.Context, c *caseload) (f failure, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.waiting = slices.DeleteFunc(c.waiting, func(f failure) bool { return c.explains(f.scenario) })
	// A known failure must not stand in for an unknown one, however long that takes.
	// Nor does one that never came again, while there are shrinks to spare.
	settled := c.has(func(r report.Result) bool { return !r.Known() })
	repeatable := slices.ContainsFunc(c.findings, func(f *finding) bool { return f.reproduced != 0 && !f.result.Known() })
	worthAnother := !repeatable && len(c.waiting) > 0 && c.waiting[0].result.Fails()
	enough := settled && (c.shrinks >= mostShrinks || s.over() && !worthAnother || ctx.Err() != nil)
	if c.shrinking = len(c.waiting) > 0 && !enough; !c.shrinking {
		s.unshrunk += len(c.waiting)
		c.waiting = nil
		return f, false
	}
	c.shrinks++
	f, c.waiting = c.waiting[0], slices.Clone(c.waiting[1:])
	return f, true
}

func (s *Search) investigate(ctx context.Context, sign symptom, f failure) *finding {
	k := &shrinker{
		symptom: sign, skip: s.skip, turns: s.turns, until: time.Now().Add(cmp.Or(s.options.ShrinkFor, DefaultShrinkFor)),
		run: func(scenario *scenarios.Scenario, n int) report.Result {
			return s.engine.Run(ctx, scenario, s.options.Seed+int64(n))
		},
	}
	found := &finding{symptom: sign, from: len(f.scenario.Steps)}
	found.failure, found.reproduced = k.shrink(f)
	found.pattern, found.unfinished = patternOf(found.scenario), k.cutShort.Load()
	if !found.scenario.Race && !found.unfinished {
		var plainer failure
		if found.pattern, plainer = k.generalize(found.failure); plainer.scenario != nil {
			found.failure, found.reproduced = plainer, trials
		}
	}
	if ctx.Err() != nil && found.reproduced < trials {
		found.scenario.Race, found.reproduced, found.unfinished = false, -1, false
	}
	found.describe()
	found.doubt()
	found.excuse(s.target.Config.KnownFailures)
	return found
}

// conclude saves a finding and tells of it, unless it has shrunk to an earlier one.
func (s *Search) conclude(c *caseload, f *finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.explains(f.scenario) {
		return
	}
	s.supersede(c, f)
	if s.options.Out != "" && !f.result.Known() {
		if err := f.save(s.options.Out); err != nil {
			f.result.Notes = append(f.result.Notes, fmt.Sprintf("It could not be saved: %v", err))
		}
	}
	if f.result.Again = ""; f.file != "" && s.options.Again != nil {
		f.result.Again = s.options.Again(f.scenario, s.options.Seed)
	}
	c.findings, s.findings = append(c.findings, f), append(s.findings, f)
	s.halted = s.halted || s.options.FailFast && f.result.Fails()
	if s.options.Found != nil {
		s.options.Found(f.report())
	}
}

// supersede withdraws the earlier findings that a plainer one accounts for, with the files made for them.
func (s *Search) supersede(c *caseload, f *finding) {
	if f.reproduced != trials || f.result.Known() {
		return
	}
	c.findings = slices.DeleteFunc(c.findings, func(earlier *finding) bool {
		if earlier.result.Known() || !f.pattern.matches(troublesIn(earlier.scenario)) {
			return false
		}
		if earlier.created {
			_ = os.Remove(earlier.file) // if it stays, it still shows the failure
		}
		f.repeats += 1 + earlier.repeats
		f.result.Notes = append(f.result.Notes, "It replaces "+earlier.scenario.Name+", which needed more.")
		s.findings = slices.DeleteFunc(s.findings, func(other *finding) bool { return other == earlier })
		return true
	})
}
