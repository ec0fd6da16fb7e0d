package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// Words in a moment that its formats look for.
const (
	keyPath   = "the key"  // among its Changes
	noReply   = "no reply" // as its Server
	lostReply = "none"     // as its Reply
)

// carried is one attempt of one of the story's writes.
type carried struct {
	*history.Attempt
	fakeserver.Write
}

// attempts tells the attempts of the story's writes, requests for tokens, and
// any other request that broke a rule.
func (t *teller) attempts() {
	breaks := map[int][]scenarios.Rule{}
	for _, v := range t.verdict.Violations {
		if v.Attempt != 0 && v.Follows == "" {
			breaks[v.Attempt] = addRule(breaks[v.Attempt], v.Rule)
		}
	}
	for _, w := range t.told {
		for _, a := range t.attemptsOf(w) {
			t.keys = append(t.keys, a.Key)
		}
	}
	slices.Sort(t.keys)
	t.keys = slices.Compact(t.keys)

	told := map[int]bool{}
	for _, w := range t.told {
		attempts := t.attemptsOf(w)
		for i, a := range attempts {
			// Of a hot loop, the rest would only be abridged away.
			if inView := i < 2*mostMoments || i == len(attempts)-1 || breaks[a.ID] != nil; inView && !told[a.ID] {
				told[a.ID] = true
				m := t.attemptOf(w, attempts, i)
				m.Breaks = breaks[a.ID]
				t.moments = append(t.moments, m)
			}
		}
	}
	for i := range t.h.Attempts {
		if a := &t.h.Attempts[i]; a.Kind == fakeserver.KindToken || a.Kind == fakeserver.KindOther && (a.Fault != nil || breaks[a.ID] != nil) {
			m := t.request(a)
			m.Text, m.Breaks = a.Method+" "+a.URL, breaks[a.ID]
			if a.Kind == fakeserver.KindToken {
				m.Text = "asks for a token"
			}
			t.moments = append(t.moments, m)
		}
	}
}

func (t *teller) attemptsOf(w *history.Write) (attempts []carried) {
	for i := range t.h.Attempts {
		a := &t.h.Attempts[i]
		if j := slices.IndexFunc(a.Writes, func(c fakeserver.Write) bool { return c.Tracer == w.Tracer }); j >= 0 && (a.Write == "" || a.Write == w.Name) {
			attempts = append(attempts, carried{a, a.Writes[j]})
		}
	}
	return attempts
}

// request is what any request's moment has.
func (t *teller) request(a *history.Attempt) Moment {
	m := Moment{AtMS: t.ms(a.Received), Lane: WireLane, Attempt: true, Fault: a.Broken}
	if !a.Ended.IsZero() {
		m.EndMS = t.ms(a.Ended)
	}
	if a.Fault != nil {
		m.Fault = string(a.Fault.Do)
	}
	if a.Server != nil {
		m.Server = strconv.Itoa(a.Server.Status)
	} else if !a.Forwarded.IsZero() {
		m.Server = noReply
	}
	switch {
	case a.Reply == nil && a.Server != nil:
		m.Reply = lostReply
	case a.Reply == nil:
	case !a.Reply.Whole:
		m.Reply = fmt.Sprintf("%d, never whole", a.Reply.Status)
	case a.Server == nil || a.Server.Status != a.Reply.Status:
		m.Reply = strconv.Itoa(a.Reply.Status)
		if wait := a.Reply.Header.Get("Retry-After"); wait != "" {
			m.Reply += ", Retry-After " + wait
		}
	}
	return m
}

func (t *teller) attemptOf(w *history.Write, attempts []carried, i int) Moment {
	a := attempts[i]
	m := t.request(a.Attempt)
	m.Write, m.Key = w.Name, t.shortKey(a.Key)

	name := w.Name
	for _, twin := range t.told {
		if twin != w && twin.Tracer == w.Tracer && a.Attempt.Write == "" {
			name += " or " + twin.Name
		}
	}
	about := []string{name, fmt.Sprintf("attempt %d", a.Number)}
	if len(a.Writes) > 1 {
		about = append(about, fmt.Sprintf("in a batch of %d", len(a.Writes)))
	}
	user := a.As
	if a.Token != nil {
		user = scenarios.User(a.Token.User)
	}
	if user != "" && (user != scenarios.Ana || user != w.User) {
		about = append(about, "as "+string(user))
	}
	if a.Via == scenarios.Replica {
		about = append(about, "to the replica")
	}
	if w.Route != "" {
		about = append(about, "on the "+string(w.Route)+" route")
	}
	m.Text = strings.Join(about, ", ")

	if outcome := t.outcome(w, attempts, i); outcome != "" {
		m.Server += ", " + outcome
	}
	if a.Forwarded.Sub(a.Received).Milliseconds() > 0 && !a.Held.IsZero() {
		m.LateMS = t.ms(a.Forwarded)
	}
	if i > 0 && name == w.Name {
		before := attempts[i-1]
		m.Changes = rules.Differences(before.Content, a.Content)
		m.Changes = m.Changes[:min(len(m.Changes), 10)]
		if before.Key != a.Key {
			m.Remark = "new key"
			m.Changes = slices.Insert(m.Changes, 0, rules.Difference{Path: keyPath, Before: before.Key, After: a.Key})
		} else if len(m.Changes) > 0 {
			m.Remark = "other content"
		}
	}
	return m
}

// outcome says whether an acknowledged attempt was applied or replayed, where
// the count of effects leaves no doubt.
func (t *teller) outcome(w *history.Write, attempts []carried, i int) string {
	effects, counted := t.verdict.Effects[w.Name]
	twinned := slices.ContainsFunc(t.h.Writes, func(other *history.Write) bool { return other != w && other.Tracer == w.Tracer })
	if !attempts[i].Saved() || !counted || twinned {
		return ""
	}
	arrived := slices.DeleteFunc(slices.Clone(attempts), func(a carried) bool { return a.Forwarded.IsZero() || a.Server != nil && !a.Saved() })
	firstUnder := map[string]carried{}
	for _, a := range arrived {
		if first, seen := firstUnder[a.Key]; !seen || a.Forwarded.Before(first.Forwarded) {
			firstUnder[a.Key] = a
		}
	}
	first := firstUnder[attempts[i].Key]
	alone := func(a carried) bool {
		return a.Server != nil && !slices.ContainsFunc(arrived, func(b carried) bool { return b.ID != a.ID && b.Forwarded.Before(a.Server.At) && b.Key == a.Key })
	}
	switch {
	case effects == 0:
		return "no effect"
	case effects >= len(arrived):
		return "applied"
	case effects != len(firstUnder) || !alone(first) || slices.ContainsFunc(t.h.Events, killsServer):
		return ""
	case first.ID == attempts[i].ID:
		return "applied"
	}
	return "replayed"
}

// killsServer finds an event after which a count cannot tell a replay from an effect that was lost and made again.
func killsServer(e history.Event) bool { return e.Kind == history.Killed && !e.Process.IsClient() }

// shortKey shows a key by its start or, if other keys start alike, by its end.
func (t *teller) shortKey(key string) string {
	const shown = 4
	runes := []rune(key)
	if len(runes) <= 2*shown {
		return key
	}
	start := string(runes[:shown])
	if !slices.ContainsFunc(t.keys, func(other string) bool { return other != key && strings.HasPrefix(other, start) }) {
		return start + "…"
	}
	return "…" + string(runes[len(runes)-shown:])
}
