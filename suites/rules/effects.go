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
	// Only a write that the probe shows can have hidden another.
	shown := map[string][]*write{}
	for _, w := range t.byName {
		if w.occurrences > 0 {
			shown[t.slot(w)] = append(shown[t.slot(w)], w)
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
		if w.occurrences == 0 && t.overwritten(w, shown[t.slot(w)]) || w.occurrences > 0 && latestOnly && len(w.twins) > 1 {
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

// slot is the same for writes that may take each other's place in the probe.
func (t *trial) slot(w *write) string {
	if t.h.Terms.Probe.Shows == history.LatestOfAll {
		return ""
	}
	return w.Entity
}

// overwritten reports whether a write that the server acknowledged may be
// missing from the probe only because a later arrival took its place.
func (t *trial) overwritten(w *write, rivals []*write) bool {
	saved, probe := w.firstSaved(), t.h.Terms.Probe
	if saved == nil || probe.Shows == history.EveryEffect && !probe.EditsOverwrite {
		return false
	}
	// A held attempt may reach the server after its own retry.
	for _, a := range w.attempts {
		if a.Saved() && a.Forwarded.Before(saved.Forwarded) {
			saved = a
		}
	}
	return slices.ContainsFunc(rivals, func(rival *write) bool {
		hides := probe.Shows != history.EveryEffect || rival.Route == scenarios.VersionedRoute
		return hides && (rival.Office || rival.find(func(a *attempt) bool {
			return !a.Forwarded.IsZero() && (a.Ended.IsZero() || a.Ended.After(saved.Forwarded))
		}) != nil)
	})
}

func (w *write) onSecondRoute() bool { return w.Route == scenarios.SecondRoute }

// applied reports whether w took effect. Twins take their shared effects in
// turn: the strongest claim first, and then the eldest.
func (w *write) applied() bool {
	ahead := 0
	for _, twin := range w.twins {
		if twin.claim() > w.claim() || twin.claim() == w.claim() && twin.Made.Before(w.Made) {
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

// claim is strongest for a write that is left shown as sent or has a reply of
// its own, and weakest for one never promised.
func (w *write) claim() int {
	switch {
	case !w.promised():
		return 0
	case w.leftUnsent || w.echoes:
		return 1
	}
	return 2
}

func (t *trial) findEchoes() {
	type reply struct{ tracer, body string }
	given := map[reply]bool{}
	for _, w := range t.writes {
		if saved := w.firstSaved(); saved != nil && w.Key != "" && len(w.twins) > 1 {
			r := reply{w.Tracer, string(saved.Server.Body)}
			w.echoes, given[r] = given[r], true
		}
	}
}

// promised reports whether w was accepted: by a client, or if the harness sent it, by the server.
func (w *write) promised() bool {
	if w.Key != "" {
		return w.firstSaved() != nil
	}
	return w.Accepted() && w.Undone.IsZero()
}

// findFolded notes the writes that a coalescing client may have merged into a later one.
func (t *trial) findFolded() {
	if !t.h.Terms.Coalesces {
		return
	}
	next, rejected := map[string]*write{}, map[string]bool{} // by entity
	for _, w := range slices.Backward(t.writes) {
		if w.nextEdit = next[w.Entity]; w.nextEdit != nil {
			w.folded = w.nextEdit.folded || w.nextEdit.effects > 0
		}
		w.held = w.held || rejected[w.Entity] && !w.tookEffect()
		next[w.Entity], rejected[w.Entity] = w, rejected[w.Entity] || w.rejected
	}
}

// tookEffect reports whether w was applied, itself or folded into a later write.
func (w *write) tookEffect() bool { return w.applied() || w.folded && !w.rejected }
