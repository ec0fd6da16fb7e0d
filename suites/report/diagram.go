package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/rules"
)

// A row is one moment as it is drawn across the three lanes: a note in one of
// them, or an attempt's request and reply.
type row struct {
	AtMS    float64
	Omitted int
	Lane    Lane
	Note    string
	Legs    []leg
	Breaks  []scenarios.Rule
	Remark  string
	Changes []rules.Difference
}

// A leg is one line of a row: arrows, and what is written beside their ends.
type leg struct {
	Arrows  []arrow
	Fault   string // what the network did; Stopped if the leg went no further for it
	Stopped bool
	Outcome string // what the server did
}

type arrow struct {
	Span   string // the lanes that it joins: near is client and network, far is network and server
	Back   bool
	Text   string
	Key    string
	Colour int // the same for the same key
}

// The spans of an arrow.
const (
	near  = "near"
	far   = "far"
	whole = "whole"
)

// keyColours is how many colours the style sheet has for keys.
const keyColours = 4

// faultWords put the faults as someone who has not read the manual would.
var faultWords = map[fakeserver.Action]string{
	fakeserver.DoDropRequest:    "request lost",
	fakeserver.DoCutRequest:     "request cut short",
	fakeserver.DoBlackhole:      "never answered",
	fakeserver.DoDropReply:      "reply lost",
	fakeserver.DoCutReply:       "reply cut short",
	fakeserver.DoStallReply:     "reply stalls",
	fakeserver.DoAnswer:         "turned away",
	fakeserver.DoReplaceReply:   "reply replaced",
	fakeserver.DoReject:         "rejected",
	fakeserver.DoInFlight:       "told it is in flight",
	fakeserver.DoPortal:         "Wi-Fi sign-in page",
	fakeserver.DoPortalRedirect: "sent to a sign-in page",
	fakeserver.DoDelay:          "delayed",
	fakeserver.DoDelayReply:     "reply delayed",
	fakeserver.DoHold:           "held",
	fakeserver.DoHoldReply:      "reply held",
	fakeserver.DoDeliverTwice:   "delivered twice",
	fakeserver.DoDeliverLate:    "held up",
}

// spellOutWrite turns "accepts a" into "accepts write a", which a stranger can read.
func spellOutWrite(m Moment) string {
	words := strings.Split(m.Text, " ")
	i := slices.IndexFunc(words, func(word string) bool { return strings.TrimRight(word, ",:") == m.Write })
	if m.Write == "" || i < 0 {
		return m.Text
	}
	return strings.Join(slices.Insert(words, i, "write"), " ")
}

// diagram lays a timeline out as rows, in the order in which they happened.
func diagram(moments []Moment) []row {
	var rows []row
	var keys []string
	for _, m := range moments {
		r := row{AtMS: m.AtMS, Omitted: m.Omitted, Lane: m.Lane, Breaks: m.Breaks, Remark: m.Remark, Changes: m.Changes}
		m.Text, m.Fault = spellOutWrite(m), cmp.Or(faultWords[fakeserver.Action(m.Fault)], m.Fault)
		if !m.Attempt {
			r.Note = m.Text
			rows = append(rows, r)
			continue
		}
		if m.Key != "" && !slices.Contains(keys, m.Key) {
			keys = append(keys, m.Key)
		}
		request := arrow{Span: whole, Text: m.Text, Key: m.Key, Colour: slices.Index(keys, m.Key) % keyColours}
		if m.LateMS > 0 {
			// What happened while it was held is the point of the story, so it comes in between.
			request.Span = near
			rows = append(rows, row{AtMS: m.AtMS, Omitted: m.Omitted, Legs: []leg{{Arrows: []arrow{request}, Fault: cmp.Or(m.Fault, "held")}}})
			request.Span, r.AtMS, r.Omitted, m.Fault = far, m.LateMS, 0, ""
		}
		r.Legs = legs(m, request)
		rows = append(rows, r)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.AtMS, b.AtMS) })
	return rows
}

func legs(m Moment, request arrow) []leg {
	back := func(span, text string) arrow { return arrow{Span: span, Back: true, Text: text} }
	if m.Server == "" {
		request.Span = near
		there := leg{Arrows: []arrow{request}, Fault: cmp.Or(m.Fault, "went no further"), Stopped: true}
		if m.Reply == "" {
			return []leg{there}
		}
		if m.Fault == "" {
			there.Fault, there.Stopped = "", false
		}
		return []leg{there, {Arrows: []arrow{back(near, m.Reply)}}}
	}
	status, outcome, _ := strings.Cut(m.Server, ", ")
	there := leg{Arrows: []arrow{request}, Outcome: outcome}
	switch {
	case status == noReply:
		there.Outcome = noReply
		if m.Reply == "" {
			return []leg{there, {Fault: m.Fault, Stopped: true}}
		}
		return []leg{there, {Arrows: []arrow{back(near, m.Reply)}, Fault: m.Fault}}
	case m.Reply == "":
		return []leg{there, {Arrows: []arrow{back(whole, status)}, Fault: m.Fault}}
	case m.Reply == lostReply:
		return []leg{there, {Arrows: []arrow{back(far, status)}, Fault: cmp.Or(m.Fault, "never delivered"), Stopped: true}}
	}
	return []leg{there, {Arrows: []arrow{back(far, status), back(near, m.Reply)}, Fault: m.Fault}}
}

// WronglyApplied reports whether the row's effect is itself what broke a rule.
func (r row) WronglyApplied() bool {
	return slices.ContainsFunc(r.Breaks, func(rule scenarios.Rule) bool {
		return rule == scenarios.Once || rule == scenarios.Bound || rule == scenarios.Order
	})
}

// Time is when the row happened, as the margin shows it.
func (r row) Time() string { return fmt.Sprintf("%.0f ms", r.AtMS) }
