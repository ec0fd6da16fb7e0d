package rules

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// look is a history's look, with its lists indexed.
type look struct {
	*history.Look
	listed map[string]scenarios.Shown
}

func (t *trial) indexLooks() {
	for i := range t.h.Looks {
		l := look{Look: &t.h.Looks[i], listed: map[string]scenarios.Shown{}}
		for _, name := range l.Pending {
			l.listed[name] = scenarios.Pending
		}
		for _, name := range l.Attention {
			l.listed[name] = scenarios.Attention
		}
		t.looks = append(t.looks, l)
	}
	for _, w := range t.writes {
		w.leftUnsent = len(t.looks) > 0 && t.looks[len(t.looks)-1].listed[w.Name] != ""
	}
}

// shows is what the user saw of w in this look; empty if it says nothing of w.
func (l look) shows(w *write) scenarios.Shown {
	switch shown, listed := l.listed[w.Name]; {
	case shown == scenarios.Pending && l.User != w.User:
		return "" // it has to wait for its own user
	case listed:
		return shown
	case !w.Accepted() || w.Answered.After(l.Asked) || l.User != w.User:
		return ""
	case !w.Undone.IsZero() && w.Undone.Before(l.Asked):
		return scenarios.Undone
	}
	return scenarios.Sent
}

// ending is what the user is left seeing of w; empty if that is not known.
// To a user, a refusal is a call for attention, and no answer is a spinner.
func (t *trial) ending(w *write) scenarios.Shown {
	switch {
	case !t.finished() || w.InDoubt:
		return ""
	case w.Refusal != "":
		return scenarios.Attention
	case w.Answered.IsZero():
		return scenarios.Pending
	case len(t.looks) == 0 || slices.ContainsFunc(t.writes[len(t.writes)-1:], (*write).unanswered):
		return "" // an adapter that owes an answer cannot be asked for its status
	}
	return t.looks[len(t.looks)-1].shows(w)
}

func (w *write) unanswered() bool { return w.Answered.IsZero() && !w.InDoubt }

// refused reports whether the client was sent a final refusal of this attempt.
func (a *attempt) refused() bool { return a.Reply != nil && a.Reply.Meaning.Final() }

// rejects reports whether the reply beyond doubt rejects this one write. A
// batch's refusal may be for another item, and a server's own 409 may only
// mean that the first attempt is still running.
func (a *attempt) rejects() bool {
	ambiguous := a.Server != nil && a.Server.Status == http.StatusConflict && a.Server.Meaning != dialect.Conflicted
	return a.refused() && len(a.Writes) == 1 && !ambiguous
}

// findRejected has twins take their shared refusals in turn, one for each key that was refused.
func (t *trial) findRejected() {
	taken := map[string]int{} // by tracer
	for _, w := range t.writes {
		refusals := map[string]bool{}
		for _, a := range w.attempts {
			if a.refused() {
				refusals[cmp.Or(a.Key, strconv.Itoa(a.ID))] = true
			}
		}
		if w.rejected = len(refusals) > taken[w.Tracer] && !w.applied(); w.rejected && w.promised() {
			taken[w.Tracer]++
		}
	}
}

func (t *trial) findHeld() {
	blocked := map[string]bool{} // by entity
	for _, w := range t.writes {
		orphan := slices.ContainsFunc(w.After, func(name string) bool {
			parent := t.byName[name]
			return !parent.applied() && (parent.rejected || !parent.promised() || parent.held)
		})
		w.held = orphan || blocked[w.Entity]
		blocked[w.Entity] = w.held || w.rejected
	}
}

// owed reports whether w should have taken effect by the end.
func (w *write) owed() bool {
	triedAndRefused := w.Refusal != "" && len(w.attempts) > 0
	stillTrying := w.unanswered() && len(w.attempts) > 0
	return (w.promised() || triedAndRefused || stillTrying) && !w.rejected && !w.held
}

// Settled reports whether a client's history holds nothing more to wait for:
// every write that is owed an effect has one, and none of those is pending.
func Settled(h *history.History) bool {
	asIfOver := *h
	asIfOver.Finished = h.Probed
	t := newTrial(&asIfOver)
	return !slices.ContainsFunc(t.writes, func(w *write) bool {
		shown := t.ending(w)
		if w.unanswered() || shown == scenarios.Pending && w.rejected {
			return true
		}
		return shown != "" && w.owed() && (!w.tookEffect() || shown != scenarios.Sent)
	})
}
