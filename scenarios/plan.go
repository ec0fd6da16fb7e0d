package scenarios

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// MaxSteps is the most steps that a scenario may have once repeats and counts are unrolled.
// Each item of a burst, and each name in after, counts as one more.
const MaxSteps = 100_000

// Plan returns the scenario's steps with every repeat and count unrolled, or
// the first reason that they cannot run.
func (s *Scenario) Plan() ([]Step, error) {
	var plan []Step
	if err := unroll(&plan, new(MaxSteps), s.Steps, "#"); err != nil {
		return nil, err
	}
	return plan, s.check(plan)
}

func unroll(plan *[]Step, room *int, steps []Step, round string) error {
	for _, step := range steps {
		if err := step.Validate(); err != nil {
			return step.At.Errorf("%w", err)
		}
		if step.Repeat != nil {
			if round != "#" {
				return step.At.Errorf("a repeat cannot hold another")
			}
			for n := range step.Repeat.Times {
				if err := unroll(plan, room, step.Repeat.Steps, strconv.Itoa(n+1)); err != nil {
					return err
				}
			}
			continue
		}
		step = step.inRound(round)
		for n := range max(1, step.count()) {
			if *room -= step.weight(); *room < 0 {
				return step.At.Errorf("the scenario unrolls to more than the limit of %d steps", MaxSteps)
			}
			*plan = append(*plan, step.nth(n))
		}
	}
	return nil
}

func (s Step) weight() int {
	if w := cmp.Or(s.Write, s.Office); w != nil {
		return 1 + len(w.After)
	}
	return 1 + len(s.Burst)
}

func (s Step) count() int {
	switch {
	case s.Write != nil:
		return s.Write.Count
	case s.Send != nil:
		return s.Send.Count
	}
	return 0
}

// nth is one of the steps that a count stands for.
func (s Step) nth(n int) Step {
	switch {
	case s.count() == 0:
	case s.Write != nil:
		w := *s.Write
		if w.Entities > 0 {
			w.Entity = cmp.Or(w.Entity, w.Name) + strconv.Itoa(n%w.Entities+1)
		}
		w.Name, w.Count, w.Entities = w.Name+strconv.Itoa(n+1), 0, 0
		s.Write = &w
	default:
		send := *s.Send
		send.Write, send.Count = send.Write+strconv.Itoa(n+1), 0
		s.Send = &send
	}
	return s
}

// inRound is a copy of the step with the round's number for each # in a name.
func (s Step) inRound(round string) Step {
	number := func(names ...*string) {
		for _, name := range names {
			*name = strings.ReplaceAll(*name, "#", round)
		}
	}
	number(&s.Release, &s.Drop, &s.Undo)
	for _, w := range []**Write{&s.Write, &s.Office} {
		if *w != nil {
			*w = new(**w)
			number(&(*w).Name, &(*w).Entity, &(*w).Like)
			(*w).After = slices.Clone((*w).After)
			for i := range (*w).After {
				number(&(*w).After[i])
			}
		}
	}
	if s.Fault != nil {
		s.Fault = new(*s.Fault)
		number(&s.Fault.Write)
	}
	if s.Wait != nil {
		s.Wait = new(*s.Wait)
		number(&s.Wait.Write)
	}
	if s.Send != nil {
		s.Send = new(*s.Send)
		number(&s.Send.Write, &s.Send.Entity, &s.Send.Like, &s.Send.KeyOf)
	}
	s.Burst = slices.Clone(s.Burst)
	for i := range s.Burst {
		send := &s.Burst[i]
		number(&send.Write, &send.Entity, &send.Like, &send.KeyOf)
	}
	return s
}

// Sends lists the requests that a step makes of a server.
func (s Step) Sends() []Send {
	if s.Send != nil {
		return []Send{*s.Send}
	}
	return s.Burst
}

// Matches reports whether a write's name is pattern, in which one # stands for any number.
func Matches(pattern, name string) bool {
	prefix, suffix, wild := strings.Cut(pattern, "#")
	if !wild {
		return pattern == name
	}
	rest, hasPrefix := strings.CutPrefix(name, prefix)
	digits, hasSuffix := strings.CutSuffix(rest, suffix)
	return hasPrefix && hasSuffix && digits != "" && strings.Trim(digits, "0123456789") == ""
}
