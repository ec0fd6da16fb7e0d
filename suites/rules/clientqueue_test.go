package rules_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
)

func TestCappedHistories(t *testing.T) {
	// fills makes twenty writes, each a tenth of the ceiling, and then sends those that were accepted.
	fills := func(warnsAt, room int) func(*clientStory, *history.Write) {
		return func(s *clientStory, a *history.Write) {
			s.Terms.CapBytes, a.Size = 1000, 100
			queue := []string{a.Name}
			for n := 2; n <= 20; n++ {
				w := s.accept(fmt.Sprint("w", n), "e")
				if w.Size = 100; n <= room {
					queue = append(queue, w.Name)
				} else {
					w.Refusal = "full"
				}
				s.shows(adapter.Status{Pending: queue, NearCap: len(queue) >= warnsAt})
			}
			for _, w := range s.Writes[:room] {
				s.send(w, acked)
			}
		}
	}
	judgeClientCases(t, []clientCase{
		{"warns at 80% and refuses at 100%", fine, fills(8, 10), allSent()},
		{"counts its own overhead too", fine, fills(5, 7), allSent()},
		{"never warns", scenarios.Capped, fills(99, 10), allSent()},
		{"warns only when full", scenarios.Capped, fills(10, 10), allSent()},
		{"always warns", scenarios.Capped, fills(1, 10), allSent()},
		{"refuses far too soon", scenarios.Capped, fills(3, 3), allSent()},
		{"never refuses", scenarios.Capped, fills(8, 20), allSent()},
	})
}

func (s *clientStory) office(name string, fields map[string]any) {
	w := s.accept(name, "shipment")
	w.Office, w.Fields = true, fields
}

func (s *clientStory) edit(name string, version int, fields map[string]any) *history.Write {
	w := s.accept(name, "shipment")
	w.Version, w.Fields = &version, fields
	return w
}

// serverAnswers adds an attempt that reaches the server, and is not saved.
func (s *clientStory) serverAnswers(w *history.Write, status int, meaning dialect.Meaning) {
	a := s.send(w, lost)
	a.Forwarded, a.Reply = s.tick(), &fakeserver.Reply{At: s.tick(), Status: status, Meaning: meaning, Whole: true}
	a.Server = a.Reply
}

func TestMergedHistories(t *testing.T) {
	// edits sets crates to 14 from version 1, after the office has made that version and these edits.
	edits := func(conflicts bool, office ...map[string]any) func(*clientStory, *history.Write) {
		return func(s *clientStory, other *history.Write) {
			s.send(other, acked)
			for i, fields := range append([]map[string]any{{"crates": 10}}, office...) {
				s.office(fmt.Sprint("office", i), fields)
			}
			w := s.edit("b", 1, map[string]any{"crates": 14})
			if !conflicts {
				s.send(w, acked)
				return
			}
			s.serverAnswers(w, 409, dialect.Conflicted)
		}
	}
	showing := func(mine, theirs string) adapter.Status {
		return adapter.Status{Attention: []string{"b"}, Conflicts: []adapter.Conflict{{Write: "b", Field: "crates", Mine: json.RawMessage(mine), Theirs: json.RawMessage(theirs)}}}
	}
	sameField, otherField := map[string]any{"crates": 12}, map[string]any{"handling": "fragile"}
	judgeClientCases(t, []clientCase{
		{"different fields merge", fine, edits(false, otherField), allSent()},
		{"equal values agree", fine, edits(false, map[string]any{"crates": 14}), allSent()},
		{"a contradiction keeps both", fine, edits(true, sameField), showing("14", "12")},
		{"a conflict with nobody", scenarios.Merged, edits(true), needsAttention("b")},
		{"a conflict after a trusted cut receipt", fine, func(s *clientStory, other *history.Write) {
			s.send(s.accept("earlier", "shipment"), ackCut)
			edits(true)(s, other)
			s.Writes[1], s.Writes[2] = s.Writes[2], s.Writes[1] // the office made version 1
		}, needsAttention("b")},
		{"a conflict after a receipt that the link may have cut", fine, func(s *clientStory, other *history.Write) {
			s.send(s.accept("earlier", "shipment"), acked)
			s.event(history.Link)
			edits(true)(s, other)
			s.Writes[1], s.Writes[2] = s.Writes[2], s.Writes[1]
		}, needsAttention("b")},
		{"the office edits between a 503 and its retry", fine, func(s *clientStory, other *history.Write) {
			s.send(other, acked)
			s.office("created", nil)
			b := s.edit("b", 1, map[string]any{"crates": 14})
			s.serverAnswers(b, 503, dialect.Retry)
			s.office("edited", sameField)
			s.serverAnswers(b, 409, dialect.Conflicted)
		}, showing("14", "12")},
		{"the user saw an edit that overtook a queued write", fine, func(s *clientStory, other *history.Write) {
			s.send(other, acked)
			s.office("created", nil)
			queued := s.edit("queued", 1, otherField)
			s.office("edited", sameField)
			b := s.edit("b", 2, map[string]any{"crates": 14})
			s.send(queued, acked)
			s.send(b, acked)
		}, allSent()},
		{"a conflict over different fields", scenarios.Merged, edits(true, otherField), needsAttention("b")},
		{"a contradiction overwrites", scenarios.Merged, edits(false, sameField), allSent()},
		{"a contradiction is not shown yet", scenarios.Honest, edits(true, sameField), stillPending("b")},
		{"a contradiction is dropped", scenarios.NoLoss, edits(true, sameField), allSent()},
		{"a contradiction shows no values", scenarios.Merged, edits(true, sameField), needsAttention("b")},
		{"a contradiction shows one value", scenarios.Merged, edits(true, sameField), showing("12", "12")},
	})
}
