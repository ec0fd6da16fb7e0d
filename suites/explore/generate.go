package explore

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
)

// samples are what the search asks the engine about, to learn which troubles the target can meet.
func samples(target suites.Target, subject scenarios.Subject) []sample {
	if subject == scenarios.Server {
		return serverSamples()
	}
	return slices.DeleteFunc(clientSamples(), func(s sample) bool {
		// Outside a browser a tab's end is a plain kill. And a client is not to blame for a server that claims no durability.
		return (s.trouble == closeTab || s.trouble == crashTab) && !target.Client.Traits().Browser ||
			s.trouble == killServer && target.Config.Server.Level == scenarios.RetrySafe
	})
}

func (s sample) scenario(subject scenarios.Subject) *scenarios.Scenario {
	scenario := &scenarios.Scenario{Name: string(s.trouble), Subject: subject, Start: s.start, Steps: s.steps}
	scenario.Level = levelOf(scenario)
	return scenario
}

// generator makes up the scenarios of one subject. A seed fixes them all.
type generator struct {
	subject  scenarios.Subject
	chance   *rand.Rand
	skip     func(*scenarios.Scenario) string
	possible []trouble
	leftOut  map[trouble]string // why the target cannot meet it
	gentle   bool               // the client claims no queue
	timeout  time.Duration
	made     *combinations
}

func newGenerator(target suites.Target, subject scenarios.Subject, seed int64, skip func(*scenarios.Scenario) string) *generator {
	const advisedTimeoutMS = 500
	g := &generator{
		subject: subject, chance: rand.New(rand.NewPCG(uint64(seed), 0)), skip: skip, leftOut: map[trouble]string{}, made: newCombinations(),
		timeout: config.Millis(target.Config.Client.Timing.Over(adapter.Timing{TimeoutMS: advisedTimeoutMS}).TimeoutMS),
	}
	for _, s := range samples(target, subject) {
		if reason := skip(s.scenario(subject)); reason != "" {
			g.leftOut[s.trouble] = reason
		} else {
			g.possible = append(g.possible, s.trouble)
		}
	}
	g.gentle = !slices.Contains(g.possible, longRun)
	return g
}

const leftOutOnRequest = "the search was asked to go without it"

func (g *generator) leaveOut(names []string) {
	g.possible = slices.DeleteFunc(g.possible, func(t trouble) bool {
		unwanted := slices.Contains(names, string(t))
		if unwanted {
			g.leftOut[t] = leftOutOnRequest
		}
		return unwanted
	})
}

// Troubles lists the kinds of trouble that a search can cause.
func Troubles() (kinds []string) {
	for _, s := range slices.Concat(clientSamples(), serverSamples()) {
		kinds = append(kinds, string(s.trouble))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// CheckTroubles refuses a name that is no kind of trouble.
func CheckTroubles(names []string) error {
	for _, name := range names {
		if kinds := Troubles(); !slices.Contains(kinds, name) {
			return strictyaml.Unknown("kind of trouble", name, kinds)
		}
	}
	return nil
}

// next returns the most novel of a few scenarios, or nil if the target can run none.
func (g *generator) next() *scenarios.Scenario {
	const candidates, mostTries = 3, 1000
	for range mostTries {
		var best *scenarios.Scenario
		bestScore := -1.0
		for range candidates {
			s := g.tell()
			// Long scenarios hold more combinations, but cost more to run and to shrink.
			if score := g.made.novelty(troublesIn(s)) / float64(len(s.Steps)+1); score > bestScore {
				best, bestScore = s, score
			}
		}
		if runnable(best, g.skip) {
			g.made.add(troublesIn(best))
			return best
		}
	}
	return nil
}

func runnable(s *scenarios.Scenario, skip func(*scenarios.Scenario) string) bool {
	_, err := s.Plan()
	return err == nil && skip(s) == ""
}

func (g *generator) tell() *scenarios.Scenario {
	s := &story{Scenario: &scenarios.Scenario{Subject: g.subject}, chance: g.chance, enabled: g.swarm()}
	if g.subject == scenarios.Server {
		tellServerStory(s)
	} else {
		tellClientStory(s, g.gentle, g.timeout)
	}
	makeFair(s.Scenario)
	return s.Scenario
}

// swarm picks the few troubles that one scenario may use. With all of them at
// once, each would be rare and they would mask each other; with few, they pile up.
func (g *generator) swarm() []trouble {
	var enabled []trouble
	for _, t := range g.possible {
		if g.chance.Float64() < g.share(t) {
			enabled = append(enabled, t)
		}
	}
	for _, t := range enabled {
		for _, needed := range companions[t] {
			if slices.Contains(g.possible, needed) {
				enabled = append(enabled, needed)
			}
		}
	}
	return enabled
}

// share is the part of all scenarios that may use a trouble.
func (g *generator) share(t trouble) float64 {
	switch t {
	case killClient, sameEntity, burst:
		return 0.45
	case offline, cut, expiry, "hold", "hold-reply", "reject":
		return 0.25
	case notification, crash, manyWrites, slowLink, fullQueue, undo, officeEdit, versions, deletion:
		return 0.08 + map[scenarios.Subject]float64{scenarios.Server: 0.1}[g.subject]
	}
	return map[scenarios.Subject]float64{scenarios.Client: 0.12, scenarios.Server: 0.3}[g.subject]
}

// companions are the troubles without which another can do nothing.
var companions = map[trouble][]trouble{
	tokenFault: {expiry},
	officeEdit: {versions, offline},
	versions:   {offline},
	undo:       {deletion, offline},
}
