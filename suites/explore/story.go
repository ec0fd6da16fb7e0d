package explore

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/deadzone/deadzone/scenarios"
)

// story is a scenario while it is being made up. It may be careless, because
// makeFair takes out whatever makes no sense.
type story struct {
	*scenarios.Scenario
	chance  *rand.Rand
	enabled []trouble
	names   []string // of the writes so far
}

func (s *story) add(steps ...scenarios.Step) { s.Steps = append(s.Steps, steps...) }

func (s *story) oneIn(n int) bool { return s.chance.IntN(n) == 0 }

// between includes both ends.
func (s *story) between(least, most int) int { return least + s.chance.IntN(most-least+1) }

func (s *story) has(t trouble) bool { return slices.Contains(s.enabled, t) }

func (s *story) sometimes(t trouble) bool { return s.has(t) && s.oneIn(2) }

// any picks one of the troubles that are enabled; empty if none is.
func (s *story) any(troubles ...trouble) trouble {
	return pick(s, slices.DeleteFunc(slices.Clone(troubles), func(t trouble) bool { return !s.has(t) }))
}

// pick gives the zero value for an empty list.
func pick[T any](s *story, list []T) (item T) {
	if len(list) > 0 {
		item = list[s.chance.IntN(len(list))]
	}
	return item
}

func (s *story) newName() string {
	s.names = append(s.names, letter(len(s.names)))
	return s.names[len(s.names)-1]
}

// letter names the nth write: a to z, then a2 and so on.
func letter(n int) string {
	if n < 26 {
		return string(rune('a' + n))
	}
	return letter(n%26) + strconv.Itoa(n/26+1)
}

// The names of writes that come in numbers.
const (
	bulkName   = "many"
	streamName = "stream"
)

func waitUntil(event scenarios.Event, write string, count int) scenarios.Step {
	return scenarios.Step{Wait: &scenarios.Wait{Write: write, Until: event, Count: count}}
}

// sample is the least that shows whether a target can meet a trouble.
type sample struct {
	trouble trouble
	start   scenarios.Start
	steps   []scenarios.Step
}
