package explore

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// pattern is what it takes to show a symptom: one trouble out of each list.
type pattern [][]trouble

func patternOf(s *scenarios.Scenario) (p pattern) {
	for _, t := range troublesIn(s) {
		p = append(p, []trouble{t})
	}
	return p
}

// allow notes that other does as well as own.
func (p pattern) allow(own, other trouble) {
	for i, choices := range p {
		if choices[0] == own && !slices.Contains(choices, other) {
			p[i] = append(choices, other)
		}
	}
}

// implied are the troubles that another brings with it: whatever a server leaves unanswered is retried.
var implied = map[trouble][]trouble{hangUp: {retry}, halfBody: {retry}, burst: {retry}, crash: {killServer, retry}}

func (p pattern) matches(troubles []trouble) bool {
	for _, t := range troubles {
		troubles = slices.Concat(troubles, implied[t])
	}
	return !slices.ContainsFunc(p, func(choices []trouble) bool {
		return !slices.ContainsFunc(choices, func(t trouble) bool { return slices.Contains(troubles, t) })
	})
}

// generalize finds which other troubles show the symptom in place of each of the
// failure's own, so that they are not taken for other bugs. It also returns the
// failure with the plainest of them, if that reproduces every time.
func (k *shrinker) generalize(f failure) (pattern, failure) {
	type swap struct {
		at   int
		step scenarios.Step
	}
	apply := func(swaps ...swap) *scenarios.Scenario {
		return edited(f.scenario, func(s *scenarios.Scenario) {
			for _, swap := range swaps {
				s.Steps[swap.at] = swap.step
			}
		})
	}
	var swaps []swap
	for i, step := range f.scenario.Steps {
		for _, other := range substitutes(step) {
			swaps = append(swaps, swap{i, other})
		}
	}
	fails := together(len(swaps), func(i int) bool {
		own, other := troubleOfStep(f.scenario.Steps[swaps[i].at]), troubleOfStep(swaps[i].step)
		if own == other {
			return true
		}
		s := apply(swaps[i])
		return slices.Contains(troublesIn(s), other) && k.first([]*scenarios.Scenario{s}, hopeful).scenario != nil
	})

	p := patternOf(f.scenario)
	k.allowImplied(p, f.scenario)
	var plainest []swap
	for i, s := range swaps {
		if !fails[i] {
			continue
		}
		own := troubleOfStep(f.scenario.Steps[s.at])
		p.allow(own, troubleOfStep(s.step))
		if !slices.ContainsFunc(plainest, func(earlier swap) bool { return earlier.at == s.at }) {
			plainest = append(plainest, s)
		}
	}
	plainest = slices.DeleteFunc(plainest, func(s swap) bool { return troubleOfStep(s.step) == troubleOfStep(f.scenario.Steps[s.at]) })
	if len(plainest) == 0 {
		return p, failure{}
	}
	return p, k.meets(apply(plainest...), steady)
}

// allowImplied finds which troubles matter only for the kill or the retry that they bring.
func (k *shrinker) allowImplied(p pattern, s *scenarios.Scenario) {
	own := slices.DeleteFunc(troublesIn(s), func(t trouble) bool { return implied[t] == nil })
	for i, f := range together(len(own), func(i int) failure { return k.meets(edited(s, spellOut(own[i])), hopeful) }) {
		if f.scenario != nil {
			p.allow(own[i], implied[own[i]][0])
		}
	}
}

// spellOut puts whole requests, one after another, in place of a server's trouble, and retries them at the end.
func spellOut(t trouble) edit {
	return func(s *scenarios.Scenario) {
		var steps []scenarios.Step
		retries := []scenarios.Step{{Launch: scenarios.TheServer}}
		for _, step := range s.Steps {
			if !slices.Contains(troublesIn(&scenarios.Scenario{Steps: []scenarios.Step{step}}), t) {
				steps = append(steps, step)
				continue
			}
			sends := step.Sends()
			if t == crash {
				sends = []scenarios.Send{{Write: step.Crash}}
			}
			for _, send := range sends {
				send.HangUp, send.Half, send.Copies = nil, false, 0
				steps, retries = append(steps, scenarios.Step{Send: &send}), append(retries, scenarios.Step{Send: &scenarios.Send{Write: send.Write}})
			}
			if t == crash {
				steps = append(steps, scenarios.Step{Kill: scenarios.TheServer})
			}
		}
		s.Steps = append(steps, retries...)
	}
}

// substitutes lists the steps that could stand in a step's place, plainest first.
func substitutes(step scenarios.Step) (steps []scenarios.Step) {
	switch {
	case step.Fault != nil && !step.Fault.Token:
		for _, f := range faults {
			// A fault that waits would make a long run take minutes.
			if f.Write, f.Times = step.Fault.Write, step.Fault.Times; f.Times <= 1 || isQuick(f) {
				steps = append(steps, scenarios.Step{Fault: &f})
			}
		}
	case step.Network == scenarios.Offline || step.Network == scenarios.Cut:
		steps = []scenarios.Step{{Network: scenarios.Offline}, {Network: scenarios.Cut}}
	case step.Ends().IsClient():
		steps = []scenarios.Step{{Kill: step.Ends()}, {CloseTab: step.Ends()}, {CrashTab: step.Ends()}}
	}
	return steps
}
