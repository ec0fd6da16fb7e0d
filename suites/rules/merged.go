package rules

import (
	"maps"
	"slices"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
)

// merged: one writer never conflicts with itself; different fields merge; a
// contradiction keeps both values.
func merged(t *trial) {
	winners := map[string]*write{}
	for _, w := range t.writes {
		if w.Version != nil {
			mergedByClient(t, w)
		}
		if w.Route != scenarios.VersionedRoute {
			continue
		}
		saved, winner := w.firstSaved(), winners[w.Entity]
		if saved != nil && winner != nil {
			t.violate(w, by(saved), "Compare the version and write the record in one statement, and refuse the write that loses.",
				"writes %s and %s set one field from the same version and both were accepted, so one value was lost", winner.Name, w.Name)
		} else if saved != nil {
			winners[w.Entity] = w
		}
	}
	for _, w := range t.writes {
		if last := w.lastAttempt(); t.finished() && w.Route == scenarios.VersionedRoute && winners[w.Entity] == nil && last != nil && !w.Stuck {
			winners[w.Entity] = w
			t.violate(w, by(last), "Accept the first edit that is based on the current version.", "write %s and its rivals were all refused, though nobody else had edited the entity", w.Name)
		}
	}
}

func mergedByClient(t *trial, w *write) {
	arrival := w.find(func(a *attempt) bool { return a.Server != nil })
	if arrival == nil {
		return
	}
	// theirs is each field that somebody else changed after the version the user saw.
	theirs, edited := map[string]any{}, false
	for version, other := range t.byEntity[w.Entity] {
		if other.Office && version >= *w.Version && other.Answered.Before(arrival.Forwarded) {
			maps.Copy(theirs, other.Fields)
			edited = true
		}
	}
	var contested []string
	for _, field := range slices.Sorted(maps.Keys(w.Fields)) {
		if value, set := theirs[field]; set && encode(value, true) != encode(w.Fields[field], true) {
			contested = append(contested, field)
		}
	}
	contradicts := len(contested) > 0 || w.Delete && edited
	conflict := w.find(func(a *attempt) bool { return a.Server != nil && a.Server.Meaning == dialect.Conflicted })
	switch {
	case conflict != nil && !contradicts && t.followsCutReceipt(w):
	case conflict != nil && !edited:
		t.violate(w, by(conflict), "Before a write's first attempt, move its version past the client's own acknowledged writes.",
			"write %s conflicted, though only this client had edited the entity", w.Name)
	case conflict != nil && !contradicts:
		t.violate(w, by(conflict), "Send only the fields that the user changed, and merge field by field.",
			"write %s conflicted, though the other edit was to different fields", w.Name)
	case contradicts && w.applied():
		t.violate(w, t.lastLanding(w), "Send the version that the user saw, and leave a conflict for the user to settle.",
			"write %s overwrote a newer edit that the user never saw", w.Name)
	case contradicts && conflict != nil && t.ending(w) != "":
		shown := t.looks[len(t.looks)-1].Conflicts
		for _, field := range contested {
			if !slices.ContainsFunc(shown, func(c adapter.Conflict) bool {
				return c.Write == w.Name && c.Field == field && sameValue(c.Mine, w.Fields[field]) && sameValue(c.Theirs, theirs[field])
			}) {
				t.violate(w, t.atEnd(), "Keep the conflict with both values, and show them side by side.", "write %s conflicted over %s, and the user is not shown both values", w.Name, field)
			}
		}
	}
}

// followsCutReceipt reports whether the client trusted a cut 2xx for an earlier
// write to w's entity, as it may, and so never learnt which version was its own.
func (t *trial) followsCutReceipt(w *write) bool {
	edits := t.byEntity[w.Entity]
	return slices.ContainsFunc(edits[:slices.Index(edits, w)], func(earlier *write) bool {
		last := earlier.lastAttempt()
		return last != nil && last.Reply != nil && last.Reply.Meaning == dialect.Saved && !last.Reply.Whole
	})
}

func sameValue(shown []byte, value any) bool {
	return len(Differences(string(shown), encode(value, true))) == 0
}
