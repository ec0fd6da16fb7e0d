// Package rules judges a history. Each rule is a pure function of it, and every
// rule that applies is checked in every scenario.
package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// Violation is one broken promise.
type Violation struct {
	Rule    scenarios.Rule `json:"rule"`
	Message string         `json:"message"`
	Remedy  string         `json:"remedy,omitempty"`
	Write   string         `json:"write,omitempty"`
	// Follows is the rule whose violation, by the same write, accounts for this one.
	Follows scenarios.Rule `json:"follows,omitempty"`

	// Attempt is the ID of the attempt that broke the promise; if none did, At
	// is when the breach was seen.
	Attempt int       `json:"-"`
	At      time.Time `json:"-"`
	// Timed means that a starved machine could make a correct program do this.
	Timed  bool `json:"-"`
	tracer string
}

// Judgement is what the rules make of a history.
type Judgement struct {
	Violations []Violation
	// Unobserved lists the rules that applied but that the set-up cannot check.
	Unobserved []scenarios.Rule
	// Doubts are reasons that the history does not show what it was meant to.
	Doubts []string
	// Marginal means that a rule was kept so narrowly that a busy machine may have hidden a violation.
	Marginal bool
	// Effects is how many effects each write was seen to have, by name. Writes
	// with equal content get one each in turn, and the first gets any surplus.
	Effects map[string]int
}

type rule struct {
	name    scenarios.Rule
	subject scenarios.Subject // empty for both
	check   func(*trial)
	// explains lists the rules that a write cannot help breaking once it has broken this one.
	explains []scenarios.Rule
}

// all is in order of precedence: a rule explains only those after it.
var all = []rule{
	{scenarios.Bound, scenarios.Server, bound, []scenarios.Rule{scenarios.Once, scenarios.NoLoss, scenarios.Replay, scenarios.Recovers}},
	{scenarios.Scoped, scenarios.Server, scoped, []scenarios.Rule{scenarios.Once, scenarios.NoLoss, scenarios.Replay, scenarios.Recovers}},
	{scenarios.Notified, scenarios.Server, notified, []scenarios.Rule{scenarios.NoLoss, scenarios.Replay, scenarios.Recovers}},
	{scenarios.Once, "", once, []scenarios.Rule{scenarios.StableKey, scenarios.Order, scenarios.Replay}},
	{scenarios.NoLoss, "", noLoss, []scenarios.Rule{scenarios.StableKey, scenarios.Honest, scenarios.Drains, scenarios.Reauth, scenarios.Merged, scenarios.Replay}},
	{scenarios.Replay, scenarios.Server, replay, []scenarios.Rule{scenarios.Recovers}},
	{scenarios.Recovers, scenarios.Server, recovers, nil},
	{scenarios.StableKey, scenarios.Client, stableKey, nil},
	{scenarios.StableBody, scenarios.Client, stableBody, []scenarios.Rule{scenarios.Honest, scenarios.Drains}},
	{scenarios.Order, scenarios.Client, order, nil},
	{scenarios.Owner, scenarios.Client, owner, nil},
	{scenarios.Depends, scenarios.Client, depends, nil},
	{scenarios.Final, scenarios.Client, final, []scenarios.Rule{scenarios.Honest, scenarios.Drains}},
	{scenarios.Reauth, scenarios.Client, reauth, []scenarios.Rule{scenarios.Honest, scenarios.Drains}},
	{scenarios.Merged, "", merged, []scenarios.Rule{scenarios.Honest, scenarios.Drains}},
	{scenarios.Isolated, scenarios.Client, isolated, []scenarios.Rule{scenarios.Drains}},
	{scenarios.Honest, scenarios.Client, honest, []scenarios.Rule{scenarios.Drains}},
	{scenarios.Drains, scenarios.Client, drains, nil},
	{scenarios.Paced, scenarios.Client, paced, nil},
	{scenarios.Capped, scenarios.Client, capped, nil},
	{scenarios.Private, scenarios.Client, private, nil},
	{scenarios.Expect, "", expect, nil},
}

// Judge applies every rule to h.
func Judge(h *history.History) Judgement {
	t := newTrial(h)
	for _, r := range all {
		if r.subject == "" || r.subject == h.Subject {
			t.rule = r.name
			r.check(t)
			t.stalls()
		}
	}
	if h.Subject == scenarios.Client {
		t.timeIfStillTrying()
		t.excuseIfSwamped()
	}
	t.Violations = abridge(trace(t.Violations))
	t.Effects = map[string]int{}
	for _, w := range t.writes {
		if w.counted {
			t.Effects[w.Name] = w.share()
		}
	}
	return t.Judgement
}

// stalls charges the current rule with each wait that was staked on it, unless
// the rule has found the fault by itself.
func (t *trial) stalls() {
	for _, stall := range t.h.Stalls {
		if stall.Wait.OrBreaks != t.rule || slices.ContainsFunc(t.Violations, func(v Violation) bool { return v.Rule == t.rule }) {
			continue
		}
		t.violate(t.byName[stall.Wait.Write], seen(stall.At).timed(), "Keep draining through this trouble, rather than only once it has passed.",
			"%s while the trouble lasted", Awaited(stall.Wait))
	}
}

// Awaited says what a wait never saw.
func Awaited(w scenarios.Wait) string {
	switch {
	case w.Until == scenarios.Blocked:
		return "the client never tried the dead link"
	case w.Count > 1:
		return fmt.Sprintf("write %s was not %s %d times", w.Write, w.Until, w.Count)
	}
	return fmt.Sprintf("write %s was never %s", w.Write, w.Until)
}

// trace marks the violations that only follow from another. An unmet
// expectation follows from any broken rule.
func trace(violations []Violation) []Violation {
	explains := map[scenarios.Rule][]scenarios.Rule{}
	for _, r := range all {
		explains[r.name] = r.explains
	}
	causes := map[string][]scenarios.Rule{}
	for i := range violations {
		v := &violations[i]
		for _, cause := range causes[v.tracer] {
			if v.Follows == "" && cause != v.Rule && (v.Rule == scenarios.Expect || slices.Contains(explains[cause], v.Rule)) {
				v.Follows = cause
			}
		}
		if v.Follows == "" && v.Rule == scenarios.Expect && violations[0].Rule != scenarios.Expect {
			v.Follows = violations[0].Rule
		}
		if v.Follows == "" && v.tracer != "" {
			causes[v.tracer] = append(causes[v.tracer], v.Rule)
		}
	}
	return violations
}

// abridge keeps the first few violations of each kind, and counts the rest.
func abridge(violations []Violation) []Violation {
	const most = 3
	type kind struct{ rule, follows scenarios.Rule }
	var kept []Violation
	count, last := map[kind]int{}, map[kind]int{}
	for _, v := range violations {
		k := kind{v.Rule, v.Follows}
		if count[k]++; count[k] <= most {
			last[k] = len(kept)
			kept = append(kept, v)
		} else {
			kept[last[k]].Timed = kept[last[k]].Timed && v.Timed
		}
	}
	for k, n := range count {
		if n > most {
			kept[last[k]].Message += fmt.Sprintf(" (and %d more like it)", n-most)
		}
	}
	return kept
}

// moment is where in a history a promise broke.
type moment struct {
	attempt int
	at      time.Time
	isTimed bool
	// inconclusive means that the server's answer to the attempt only called for another.
	inconclusive bool
}

func by(a *attempt) moment     { return moment{attempt: a.ID, inconclusive: Retryable(a.Server)} }
func seen(at time.Time) moment { return moment{at: at} }

func (m moment) timed() moment {
	m.isTimed = true
	return m
}

// violate records that the current rule is broken, by w if it is not nil.
func (t *trial) violate(w *write, when moment, remedy, format string, args ...any) {
	v := Violation{Rule: t.rule, Message: fmt.Sprintf(format, args...), Remedy: remedy, Attempt: when.attempt, At: when.at, Timed: when.isTimed}
	if w != nil {
		v.Write, v.tracer = w.Name, w.Tracer
		// A starved server may not have got round to a final reply. It cannot have applied a write twice.
		v.Timed = v.Timed || w.Stuck && when.inconclusive && t.rule != scenarios.Once
	}
	t.Violations = append(t.Violations, v)
}

func (t *trial) cannotObserve() {
	if !slices.Contains(t.Unobserved, t.rule) {
		t.Unobserved = append(t.Unobserved, t.rule)
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
