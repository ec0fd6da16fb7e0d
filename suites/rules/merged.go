package rules

import (
	"maps"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
)

// merged: one writer never conflicts with itself; different fields merge; a
// contradiction keeps both values.
func merged(t *trial) {
	for _, w := range t.writes {
		if w.Version != nil {
			mergedByClient(t, w)
		}
	}
	mergedByServer(t)
}

func mergedByServer(t *trial) {
	const remedy = "Compare the version and write the record in one statement, and refuse the write that loses."
	edits := slices.DeleteFunc(slices.Clone(t.writes), func(w *write) bool { return w.Route != scenarios.VersionedRoute })
	winners := map[string]*write{}
	for _, w := range edits {
		saved, winner := w.firstSaved(), winners[w.Entity]
		if saved != nil && winner != nil {
			t.violate(w, by(saved), remedy, "writes %s and %s set one field from the same version and both were accepted, so one value was lost", winner.Name, w.Name)
		} else if saved != nil {
			winners[w.Entity] = w
		}
	}
	for _, w := range edits {
		switch last, winner := w.lastAttempt(), winners[w.Entity]; {
		case !t.finished() || last == nil || w.Stuck:
		case winner == nil:
			winners[w.Entity] = w
			t.violate(w, by(last), "Accept the first edit that is based on the current version.", "write %s and its rivals were all refused, though nobody else had edited the entity", w.Name)
		case winner.promised() && t.standsThoughRefused(w):
			t.violate(w, by(last), remedy, "write %s was refused, but it replaced write %s, which had been accepted", w.Name, winner.Name)
		}
	}
}

// standsThoughRefused reports whether the probe shows w in place of all that was
// accepted for its entity. Beside them, it may only be a conflict's other value.
func (t *trial) standsThoughRefused(w *write) bool {
	return w.occurrences > 0 && t.h.Terms.Probe.Shows != history.LatestOfAll &&
		w.find(func(a *attempt) bool { return !a.refused() }) == nil &&
		!slices.ContainsFunc(t.byEntity[w.Entity], func(other *write) bool { return other.promised() && other.occurrences > 0 })
}

func mergedByClient(t *trial, w *write) {
	if w.find(func(a *attempt) bool { return a.Server != nil }) == nil {
		return
	}
	// A conflict may be with any edit that came before it, but w can have overwritten only one that came before all its attempts.
	conflict := w.find(func(a *attempt) bool { return a.Server != nil && a.Server.Meaning == dialect.Conflicted })
	arrival := w.firstLanding()
	if conflict != nil {
		arrival = conflict.Forwarded
	}
	theirs, edited := t.unseenEdits(w, arrival)
	var contested []string
	for _, field := range slices.Sorted(maps.Keys(w.Fields)) {
		if value, set := theirs[field]; set && encode(value, true) != encode(w.Fields[field], true) {
			contested = append(contested, field)
		}
	}
	contradicts := len(contested) > 0 || w.Delete && edited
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
	case contradicts && conflict != nil && t.ending(w) == scenarios.Attention:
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

// firstLanding is when an attempt of w first left for the server; zero if none did.
func (w *write) firstLanding() (first time.Time) {
	for _, a := range w.attempts {
		if !a.Forwarded.IsZero() && (first.IsZero() || a.Forwarded.Before(first)) {
			first = a.Forwarded
		}
	}
	return first
}

// unseenEdits is each field that somebody else changed after the version that w's user saw, and before until.
func (t *trial) unseenEdits(w *write, until time.Time) (theirs map[string]any, edited bool) {
	theirs = map[string]any{}
	writes := t.byEntity[w.Entity]
	for i, edit := range writes {
		if !edit.Office || !edit.Answered.Before(until) {
			continue
		}
		version := 1
		for _, earlier := range writes[:i] {
			if earlier.Office || earlier.firstSaved() != nil && earlier.firstLanding().Before(edit.Answered) {
				version++
			}
		}
		if version > *w.Version {
			maps.Copy(theirs, edit.Fields)
			edited = true
		}
	}
	return theirs, edited
}

// followsCutReceipt reports whether the client trusted a cut 2xx for an earlier
// write to w's entity, as it may, and so never learnt which version was its own.
func (t *trial) followsCutReceipt(w *write) bool {
	edits := t.byEntity[w.Entity]
	return slices.ContainsFunc(edits[:slices.Index(edits, w)], func(earlier *write) bool {
		last := earlier.lastAttempt()
		// A reply that left the fake whole may still have been on a slow link when that broke.
		return last != nil && last.Reply != nil && last.Reply.Meaning == dialect.Saved &&
			(!last.Reply.Whole || t.happened(last.Received, w.attempts[0].Received, history.Link))
	})
}

func sameValue(shown []byte, value any) bool {
	return len(Differences(string(shown), encode(value, true))) == 0
}
