package explore

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// makeFair takes out the steps that make no sense where they are, or that a
// correct program could be blamed for, and sets the level. Whatever is generated
// or shrunk passes through it, so the harness's promises are kept in one place.
//
// No rule asks a client to accept a write during an outage, so unless Expect is
// nil, it is made to ask that.
func makeFair(s *scenarios.Scenario) {
	for before := -1; before != len(s.Steps); {
		before = len(s.Steps)
		if s.Subject == scenarios.Server {
			s.Steps = keep(s.Steps, newServerWalk(s).allows)
		} else {
			walk := newClientWalk(s)
			s.Steps = keep(keep(s.Steps, walk.allows), walk.canFire)
			if s.Expect != nil {
				s.Expect = walk.queued
			}
		}
	}
	if slices.ContainsFunc(s.Steps, func(step scenarios.Step) bool { return step.Toxic != nil }) {
		s.Start.TimeoutMS = slowLinkTimeoutMS
	}
	s.Level = levelOf(s)
}

// slowLinkTimeoutMS leaves a client room for a whole attempt over the slowest link.
const slowLinkTimeoutMS = 1500

// keep filters steps in place. allows may also mend the step that it is given.
func keep(steps []scenarios.Step, allows func(*scenarios.Step) bool) []scenarios.Step {
	kept := steps[:0]
	for i := range steps {
		if allows(&steps[i]) {
			kept = append(kept, steps[i])
		}
	}
	return kept
}

// processes follows which programs run as the steps go by.
type processes struct{ running, frozen map[scenarios.Process]bool }

func newProcesses(subject scenarios.Subject) processes {
	return processes{
		running: map[scenarios.Process]bool{scenarios.TheServer: true, scenarios.TheClient: subject == scenarios.Client},
		frozen:  map[scenarios.Process]bool{},
	}
}

func (p processes) awake(process scenarios.Process) bool {
	return p.running[process] && !p.frozen[process]
}

// allows is for the steps that start and stop programs, and pauses.
func (p processes) allows(s *scenarios.Step) bool {
	turn := func(states map[scenarios.Process]bool, process scenarios.Process, to bool) bool {
		changes := states[process] != to
		states[process] = to
		return changes
	}
	switch {
	case s.Ends() != "":
		p.frozen[s.Ends()] = false
		return turn(p.running, s.Ends(), false)
	case s.Launch != "":
		return turn(p.running, s.Launch, true)
	case s.Freeze != "":
		return p.running[s.Freeze] && turn(p.frozen, s.Freeze, true)
	case s.Thaw != "":
		return turn(p.frozen, s.Thaw, false)
	}
	return s.Pause > 0
}
