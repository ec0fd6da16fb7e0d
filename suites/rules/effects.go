package rules

import (
	"fmt"
	"slices"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

func (t *trial) perEffect(w *write) int { return max(1, t.h.Terms.Probe.PerEffect[w.Route]) }

// countEffects turns the probe's output into a count for each write.
func (t *trial) countEffects(byTracer map[string][]*write) {
	for i, tracer := range t.h.Effects {
		for _, w := range byTracer[tracer] {
			if w.occurrences == 0 {
				w.first = i
			}
			w.last = i
			w.occurrences++
		}
	}
	for _, w := range t.writes {
		per := t.perEffect(w.twins[0])
		w.effects, w.counted = w.occurrences/per, !t.h.Probed.IsZero()
		if w.occurrences%per != 0 && !slices.ContainsFunc(w.twins, (*write).onSecondRoute) {
			w.counted = false
			t.Doubts = append(t.Doubts, fmt.Sprintf("the probe shows write %s %s, though a clean write showed %s: make it show each effect equally often",
				w.Name, times(w.occurrences), times(per)))
		}
		latestOnly := t.h.Terms.Probe.Shows != history.EveryEffect
		if w.occurrences == 0 && t.overwritten(w) || w.occurrences > 0 && latestOnly && len(w.twins) > 1 {
			w.counted = false
		}
		if !w.counted {
			w.effects = acknowledged(w.twins)
		}
	}
}

// acknowledged is how many of the twins the server says that it saved.
func acknowledged(twins []*write) int {
	saves := map[string]bool{}
	for _, w := range twins {
		for _, a := range w.attempts {
			if a.Saved() && a.Key == "" {
				saves[fmt.Sprint(a.ID)] = true
			} else if a.Saved() {
				saves[a.Attempt.Write+" "+a.Key] = true
			}
		}
	}
	return min(len(saves), len(twins))
}

// overwritten reports whether a write that the server acknowledged may be
// missing from the probe only because a later arrival took its place.
func (t *trial) overwritten(w *write) bool {
	saved, probe := w.firstSaved(), t.h.Terms.Probe
	if saved == nil || probe.Shows == history.EveryEffect && !probe.EditsOverwrite {
		return false
	}
	rivals := t.byEntity[w.Entity]
	if probe.Shows == history.LatestOfAll {
		rivals = t.writes
	}
	return slices.ContainsFunc(rivals, func(rival *write) bool {
		hides := probe.Shows != history.EveryEffect || rival.Route == scenarios.VersionedRoute
		return hides && rival.occurrences > 0 && (rival.Office || rival.find(func(a *attempt) bool {
			return !a.Forwarded.IsZero() && (a.Ended.IsZero() || a.Ended.After(saved.Forwarded))
		}) != nil)
	})
}

func (w *write) onSecondRoute() bool { return w.Route == scenarios.SecondRoute }

// applied reports whether w took effect. Twins take their shared effects in
// turn, those that were promised one first.
func (w *write) applied() bool {
	ahead := 0
	for _, twin := range w.twins {
		if twin != w && (twin.promised() && !w.promised() || twin.promised() == w.promised() && twin.Made.Before(w.Made)) {
			ahead++
		}
	}
	return w.effects > ahead
}

// share is how many of its twins' effects are put down to w.
func (w *write) share() int {
	switch {
	case !w.applied():
		return 0
	case w.eldest():
		return max(1, w.effects-len(w.twins)+1)
	}
	return 1
}

// promised reports whether w was accepted: by a client, or if the harness sent it, by the server.
func (w *write) promised() bool {
	if w.Key != "" {
		return w.firstSaved() != nil
	}
	return w.Accepted() && w.Undone.IsZero()
}

// foldedInto lists the later writes that a coalescing client may have merged w into.
func (t *trial) foldedInto(w *write) []*write {
	if !t.h.Terms.Coalesces {
		return nil
	}
	edits := t.byEntity[w.Entity]
	return slices.DeleteFunc(slices.Clone(edits[slices.Index(edits, w)+1:]), func(later *write) bool { return later.Office })
}

// tookEffect reports whether w was applied, itself or folded into a later write.
func (t *trial) tookEffect(w *write) bool {
	return w.applied() || slices.ContainsFunc(t.foldedInto(w), func(later *write) bool { return later.effects > 0 })
}
