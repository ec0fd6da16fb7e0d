package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// Lane is where a moment happened.
type Lane string

// The lanes.
const (
	ClientLane Lane = "client"
	WireLane   Lane = "wire"
	ServerLane Lane = "server"
)

// Moment is one line of a timeline.
type Moment struct {
	AtMS float64 `json:"at_ms"`
	Lane Lane    `json:"lane"`
	Text string  `json:"text"`
	// Write is the write that Text names first, if any.
	Write string `json:"write,omitempty"`
	// Breaks lists the rules that broke here.
	Breaks []scenarios.Rule `json:"breaks,omitempty"`
	// Omitted counts the moments left out just before this one.
	Omitted int `json:"omitted,omitempty"`

	// The rest is for an attempt.
	Attempt bool    `json:"attempt,omitempty"`
	EndMS   float64 `json:"end_ms,omitempty"`
	LateMS  float64 `json:"late_ms,omitempty"` // when it went on to the server, if it was held
	Key     string  `json:"key,omitempty"`     // shortened
	Server  string  `json:"server,omitempty"`  // what the server did; empty if the attempt never reached it whole
	Reply   string  `json:"reply,omitempty"`   // what the client got, where that is not what the server said
	Fault   string  `json:"fault,omitempty"`
	// Remark and Changes say how it differs from the write's attempt before.
	Remark  string             `json:"remark,omitempty"`
	Changes []rules.Difference `json:"changes,omitempty"`
}

// Limits that keep a timeline readable.
const (
	mostWrites  = 8
	mostMoments = 40
)

// teller turns a history into moments.
type teller struct {
	h       *history.History
	verdict rules.Judgement
	told    []*history.Write // the writes that the story is about
	keys    []string         // theirs
	moments []Moment
}

// Timeline tells a history as a list of moments. Of many writes it follows
// those that broke a rule, or else the first few.
func Timeline(h *history.History, verdict rules.Judgement) []Moment {
	if h.Start.IsZero() {
		return nil
	}
	t := &teller{h: h, verdict: verdict, told: protagonists(h, verdict)}
	t.writes()
	t.events()
	t.attempts()
	t.looks()
	t.ending()
	slices.SortStableFunc(t.moments, func(a, b Moment) int { return cmp.Compare(a.AtMS, b.AtMS) })
	t.markBreaches()
	return abridge(t.moments)
}

func protagonists(h *history.History, verdict rules.Judgement) []*history.Write {
	if len(h.Writes) <= mostWrites {
		return h.Writes
	}
	var chosen []*history.Write
	for _, v := range verdict.Violations {
		i := slices.IndexFunc(h.Writes, func(w *history.Write) bool { return w.Name == v.Write })
		if i < 0 || v.Follows != "" || len(chosen) > 0 {
			continue
		}
		culprit := h.Writes[i]
		chosen = append(chosen, culprit)
		// Its nearest relatives, by key or by entity, are the rest of its story.
		for _, w := range slices.Backward(h.Writes[:min(len(h.Writes), i+3)]) {
			if w != culprit && len(chosen) < mostWrites/2 && (w.Entity == culprit.Entity || w.Key != "" && w.Key == culprit.Key) {
				chosen = append(chosen, w)
			}
		}
	}
	if len(chosen) == 0 {
		return h.Writes[:mostWrites/2]
	}
	slices.SortFunc(chosen, func(a, b *history.Write) int { return a.Made.Compare(b.Made) })
	return chosen
}

func (t *teller) ms(at time.Time) float64 {
	return float64(max(0, at.Sub(t.h.Start)).Microseconds()) / 1000
}

func (t *teller) add(at time.Time, lane Lane, format string, args ...any) {
	t.moments = append(t.moments, Moment{AtMS: t.ms(at), Lane: lane, Text: fmt.Sprintf(format, args...)})
}

// about notes the write that the latest moment names first.
func (t *teller) about(write string) { t.moments[len(t.moments)-1].Write = write }

func (t *teller) writes() {
	if t.h.Subject == scenarios.Server {
		return
	}
	for _, w := range t.told {
		switch {
		case w.Office:
			t.add(w.Made, ServerLane, "the office makes the edit %s", w.Name)
			continue
		case w.Refusal != "":
			t.add(w.Answered, ClientLane, "refuses %s: %s", w.Name, w.Refusal)
		case w.Accepted():
			t.add(w.Answered, ClientLane, "accepts %s", w.Name)
		default:
			t.add(w.Made, ClientLane, "is given %s, and does not answer", w.Name)
		}
		t.about(w.Name)
	}
}

// relevantEvents leaves out, of a server that is killed again and again in a
// stream of writes, all but the first kill and launch after each attempt that is told.
func (t *teller) relevantEvents() []history.Event {
	if t.h.Subject != scenarios.Server || len(t.told) == len(t.h.Writes) {
		return t.h.Events
	}
	var sent []time.Time
	for _, w := range t.told {
		for _, a := range t.attemptsOf(w) {
			sent = append(sent, a.Received)
		}
	}
	var relevant []history.Event
	var lastKill time.Time
	inStory := true
	for _, e := range t.h.Events {
		if killsServer(e) {
			inStory = slices.ContainsFunc(sent, func(at time.Time) bool { return at.After(lastKill) && !at.After(e.At) })
			lastKill = e.At
		}
		if inStory {
			relevant = append(relevant, e)
		}
	}
	return relevant
}

func (t *teller) events() {
	for _, e := range t.relevantEvents() {
		switch e.Kind {
		case history.Link:
			t.add(e.At, WireLane, "the link %s", cmp.Or(linkChanges[scenarios.Network(e.Detail)], e.Detail))
		case history.Released:
			t.add(e.At, WireLane, "%s", e.Detail)
		case history.Expired:
			t.add(e.At, ServerLane, "every token expires")
		case history.SignedIn:
			t.add(e.At, ClientLane, "%s signs in", e.Detail)
		case history.ClockSet:
			t.add(e.At, ClientLane, "its clock is set %s from the true time", e.Detail)
		case history.Undid:
			t.add(e.At, ClientLane, "the user undoes %s", e.Detail)
		default:
			lane, who := ServerLane, map[scenarios.Process]string{scenarios.SecondClient: "a second instance ", scenarios.Replica: "a replica "}[e.Process]
			if e.Process.IsClient() {
				lane = ClientLane
			}
			t.add(e.At, lane, "%s%s", who, cmp.Or(e.Detail, "is "+string(e.Kind)))
		}
	}
	for _, stall := range t.h.Stalls {
		if stall.Wait.Until != "" {
			t.add(stall.At, WireLane, "gives up waiting: %s", rules.Awaited(stall.Wait))
		}
	}
	for _, notice := range t.h.Notices {
		t.add(notice.Received, ServerLane, "notifies the provider, which %s", strings.Replace(string(t.h.Terms.Provider), "silent", "stays silent", 1))
	}
	for _, outcome := range t.h.Outcomes {
		t.add(outcome.At, ServerLane, "says that the notification for %s is %s", outcome.Write, outcome.State)
	}
}

var linkChanges = map[scenarios.Network]string{
	scenarios.Offline:  "goes offline",
	scenarios.Online:   "comes online",
	scenarios.Cut:      "is cut, with no signal",
	scenarios.Restored: "is restored, with no signal",
	scenarios.Reset:    "resets its connections",
}

// looks tells each change in what the user sees.
func (t *teller) looks() {
	last := ""
	for i, look := range t.h.Looks {
		var seen []string
		first := ""
		for _, w := range t.told {
			switch {
			case slices.Contains(look.Attention, w.Name):
				seen = append(seen, w.Name+" as needing attention")
			case slices.Contains(look.Pending, w.Name):
				seen = append(seen, w.Name+" as pending")
			case w.Accepted() && !w.Office && w.Answered.Before(look.Asked) && w.User == look.User && w.Undone.IsZero():
				seen = append(seen, w.Name+" as sent")
			default:
				continue
			}
			first = cmp.Or(first, w.Name)
		}
		if look.NearCap {
			seen = append(seen, "a warning that the queue is nearly full")
		}
		if text := strings.Join(seen, ", "); text != "" && (text != last || i == len(t.h.Looks)-1) {
			t.add(look.Answered, ClientLane, "shows %s", text)
			t.about(first)
			last = text
		}
	}
}

func (t *teller) ending() {
	var counts, firsts []string
	for _, w := range t.told {
		// Writes with equal content cannot be told apart, so their shares are added up.
		var twins []string
		n := 0
		for _, twin := range t.told {
			if twin.Tracer == w.Tracer {
				twins, n = append(twins, twin.Name), n+t.verdict.Effects[twin.Name]
			}
		}
		if _, counted := t.verdict.Effects[w.Name]; !counted || twins[0] != w.Name {
			continue
		}
		count := strings.Join(twins, " and ") + " " + cmp.Or(map[int]string{0: "never applied", 1: "applied once"}[n], fmt.Sprintf("applied %d times", n))
		if len(twins) > 1 && n > 0 {
			count += " between them"
		}
		counts, firsts = append(counts, count), append(firsts, w.Name)
	}
	if len(counts) > 0 {
		t.add(t.h.Probed, ServerLane, "in the end: %s", strings.Join(counts, ", "))
		t.about(firsts[0])
	}
}

// markBreaches marks the violations that no attempt committed, on the last moment up to when they were seen.
func (t *teller) markBreaches() {
	for _, v := range t.verdict.Violations {
		if v.Attempt != 0 || v.Follows != "" {
			continue
		}
		for i, m := range slices.Backward(t.moments) {
			if m.AtMS <= t.ms(v.At) || i == 0 {
				t.moments[i].Breaks = addRule(m.Breaks, v.Rule)
				break
			}
		}
	}
}

func addRule(list []scenarios.Rule, rule scenarios.Rule) []scenarios.Rule {
	if slices.Contains(list, rule) {
		return list
	}
	return append(list, rule)
}

// abridge keeps the beginning, the end, and what surrounds each breach.
func abridge(moments []Moment) []Moment {
	if len(moments) <= mostMoments {
		return moments
	}
	var kept []Moment
	omitted := 0
	for i, m := range moments {
		nearBreach := slices.ContainsFunc(moments[max(0, i-1):min(len(moments), i+4)], func(m Moment) bool { return len(m.Breaks) > 0 })
		if i >= mostMoments/2 && i < len(moments)-mostMoments/4 && !nearBreach {
			omitted++
			continue
		}
		m.Omitted, omitted = omitted, 0
		kept = append(kept, m)
	}
	return kept
}
