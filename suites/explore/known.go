package explore

import (
	"maps"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
)

// excuse marks the finding as known if known_failures lists its own name, or a
// catalog scenario that it retells, for the same rule.
func (f *finding) excuse(known map[string]map[scenarios.Rule]string) {
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if _, sameRule := known[name][f.symptom.rule]; sameRule && (name == f.scenario.Name || f.retells(name)) {
			f.result.Excuse(known[name])
			f.result.Mended = nil
			f.result.Notes = append(f.result.Notes, "This is the known failure "+name+".")
			return
		}
	}
}

// retells reports whether a catalog scenario has all that the finding takes, and
// nothing worse. A team that admits to a loss at a kill has not admitted to one
// without; but the catalog often adds a retry, or tries several faults in one go.
func (f *finding) retells(name string) bool {
	if !slices.Contains(scenarios.Names(), name) {
		return false
	}
	list, _ := scenarios.Select(name) // it is in the catalog
	theirs, mine := troublesIn(list[0]), slices.Concat(f.pattern...)
	worse := func(t trouble) bool {
		incidental := t == retry && len(mine) > 0 || isFault(t) && slices.ContainsFunc(mine, isFault)
		return !incidental && !slices.Contains(mine, t)
	}
	return list[0].Subject == f.symptom.subject && f.pattern.matches(theirs) && !slices.ContainsFunc(theirs, worse)
}

func isFault(t trouble) bool {
	return slices.ContainsFunc(faults, func(f fakeserver.Fault) bool { return troubleOfFault(f) == t })
}
