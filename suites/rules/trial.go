package rules

import (
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// trial is a history laid out for the rules, and what they have found so far.
type trial struct {
	Judgement
	h    *history.History
	rule scenarios.Rule // the one being checked

	writes   []*write // in the order made, without the office's
	byName   map[string]*write
	byEntity map[string][]*write // in the order made, with the office's
	byKey    map[string][]*write // for writes that the harness sent
	looks    []look
}

// write is a history's write with what can be worked out about it.
type write struct {
	*history.Write
	// twins are the writes with this tracer, this one included. A client's
	// attempts cannot be told apart between twins, so each has them all.
	twins    []*write
	attempts []*attempt
	// leftUnsent means that the last look lists it as pending or as needing attention.
	leftUnsent bool
	// echoes means that the harness sent it, and got the reply that an elder twin had got.
	echoes bool

	// effects is how many the twins have between them. If counted is false the
	// probe could not tell, and it is what the server's replies imply.
	effects int
	counted bool
	// occurrences and positions are the tracer's in the probe's output.
	occurrences int
	first, last int

	// rejected means that the client had reason to give it up.
	rejected bool
	// held means that it waits for a write that was rejected: an earlier one to
	// its entity, one that it depends on, or one that it was folded into.
	held bool
	// For a client that coalesces: its next edit of the entity, and whether any later one took effect.
	nextEdit *write
	folded   bool
}

// attempt is a history's attempt as it concerns one write.
type attempt struct {
	*history.Attempt
	dialect.Write
	number int
}

func newTrial(h *history.History) *trial {
	t := &trial{h: h, byName: map[string]*write{}, byEntity: map[string][]*write{}, byKey: map[string][]*write{}}
	byTracer := map[string][]*write{}
	for _, hw := range h.Writes {
		w := &write{Write: hw}
		t.byName[w.Name] = w
		t.byEntity[w.Entity] = append(t.byEntity[w.Entity], w)
		byTracer[w.Tracer] = append(byTracer[w.Tracer], w)
		t.byKey[w.Key] = append(t.byKey[w.Key], w)
		if !w.Office {
			t.writes = append(t.writes, w)
		}
	}
	for i := range h.Attempts {
		a := &h.Attempts[i]
		for _, carried := range a.Writes {
			for _, w := range byTracer[carried.Tracer] {
				if a.Write == "" || a.Write == w.Name {
					w.attempts = append(w.attempts, &attempt{Attempt: a, Write: carried.Write, number: carried.Number})
				}
			}
		}
	}
	for _, w := range t.byName {
		w.twins = byTracer[w.Tracer]
	}
	t.indexLooks()
	t.countEffects(byTracer)
	t.findEchoes()
	t.findRejected()
	t.findHeld()
	t.findFolded()
	return t
}

func (t *trial) finished() bool { return !t.h.Finished.IsZero() }

func (t *trial) atEnd() moment { return seen(t.h.Finished) }

// eldest reports whether w speaks for its twins, in rules that judge them together.
func (w *write) eldest() bool { return w.twins[0] == w }

func (w *write) find(match func(*attempt) bool) *attempt {
	if i := slices.IndexFunc(w.attempts, match); i >= 0 {
		return w.attempts[i]
	}
	return nil
}

func (w *write) firstSaved() *attempt { return w.find((*attempt).Saved) }

func (w *write) lastAttempt() *attempt {
	if len(w.attempts) == 0 {
		return nil
	}
	return w.attempts[len(w.attempts)-1]
}

func (w *write) keys() []string {
	var keys []string
	known := map[string]bool{"": true}
	for _, a := range w.attempts {
		if !known[a.Key] {
			known[a.Key] = true
			keys = append(keys, a.Key)
		}
	}
	return keys
}

// happened reports whether an event of one of these kinds fell between from and to.
func (t *trial) happened(from, to time.Time, kinds ...history.EventKind) bool {
	return slices.ContainsFunc(t.h.Events, func(e history.Event) bool {
		return e.At.After(from) && e.At.Before(to) && slices.Contains(kinds, e.Kind) && e.Process != scenarios.TheServer
	})
}

// heard reports whether the client must have got a's reply before it began
// next: it was whole and in time, and nothing befell the client or the link.
func (t *trial) heard(a *history.Attempt, next time.Time) bool {
	timeout := time.Duration(t.h.Terms.Timing.TimeoutMS) * time.Millisecond
	return a.Reply != nil && a.Reply.Whole && a.Reply.At.Before(next) &&
		a.Reply.At.Sub(a.Received) < timeout*4/5 &&
		!t.happened(a.Received, next, history.Killed, history.Frozen, history.Thawed, history.Link) &&
		!t.mayBeOrphan(a, timeout*4/5) && !t.mayHaveQueued(a, timeout)
}

// mayHaveQueued reports whether a came just as another write's attempt was timing
// out. It may have spent its own time waiting for that one's connection.
func (t *trial) mayHaveQueued(a *history.Attempt, timeout time.Duration) bool {
	if len(a.Writes) == 0 {
		return false
	}
	first, _ := slices.BinarySearchFunc(t.h.Attempts, a.Received.Add(-timeout*6/5), func(other history.Attempt, at time.Time) int { return other.Received.Compare(at) })
	for i := first; i < len(t.h.Attempts) && a.Received.Sub(t.h.Attempts[i].Received) >= timeout*4/5; i++ {
		other := &t.h.Attempts[i]
		if len(other.Writes) > 0 && other.Writes[0].Tracer == a.Writes[0].Tracer {
			continue
		}
		if other.Ended.IsZero() || other.Ended.Sub(other.Received) >= timeout*4/5 {
			return true
		}
	}
	return false
}

// mayBeOrphan reports whether a may have left just before the client lost its
// connections. It can still arrive, and is then answered to nobody.
func (t *trial) mayBeOrphan(a *history.Attempt, underWay time.Duration) bool {
	return slices.ContainsFunc(t.h.Events, func(e history.Event) bool {
		broke := e.Kind == history.Link && slices.Contains([]scenarios.Network{scenarios.Offline, scenarios.Cut, scenarios.Reset}, scenarios.Network(e.Detail))
		stopped := (e.Kind == history.Killed || e.Kind == history.Frozen) && e.Process != scenarios.TheServer
		if !broke && !stopped || e.At.After(a.Received) || a.Received.Sub(e.At) > underWay {
			return false
		}
		// It cannot have left before its write was made.
		return slices.ContainsFunc(t.h.Writes, func(w *history.Write) bool {
			return w.Made.Before(e.At) && (len(a.Writes) == 0 || a.Writes[0].Tracer == w.Tracer)
		})
	})
}
