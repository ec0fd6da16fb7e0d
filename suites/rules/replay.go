package rules

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
)

const remedyReplay = "Store the status, headers and body with the key, in the transaction that commits the effect, and answer every retry with them."

// replay: a retry gets a 2xx with the original Location and the original body's data.
func replay(t *trial) {
	for _, w := range t.writes {
		if w.Route == scenarios.NaturalRoute {
			continue // its retries come under other keys, so a refusal is fair
		}
		if slices.ContainsFunc(t.rivals(w), func(rival *write) bool {
			return rival.Route == w.Route && rival.Tracer != w.Tracer && rival.firstSaved() != nil
		}) {
			continue // the key was spent on other content, which bound judges
		}
		original := t.original(w)
		if original == nil {
			// One that is stuck still holds its lock, which recovers judges.
			if last := w.lastAttempt(); w.applied() && len(w.twins) == 1 && t.ended(w) && !w.Stuck && len(t.sharingKey(w)) == 0 && w.Route == "" {
				t.violate(w, by(last), remedyReplay, "write %s took effect, but its retry got %d and not the original reply", w.Name, last.Server.Status)
			}
			continue
		}
		if hung := t.hung(w); hung != nil && original.Server.At.Before(hung.Ended) {
			t.violate(w, by(hung), "Answer a duplicate that was made to wait as soon as its original has ended.",
				"attempt %d of write %s was never answered, though attempt %d had been", hung.number, w.Name, original.number)
			continue
		}
		if lack := t.lacks(w, original.Server); lack != "" && len(w.attempts) > 1 && original != w.attempts[0] {
			t.violate(w, by(original), remedyReplay, "attempt %d of write %s got a %d without %s, which a first reply has", original.number, w.Name, original.Server.Status, lack)
			continue
		}
		for _, a := range w.attempts {
			if how := t.departure(w, original, a); how != "" {
				remedy := remedyReplay
				if a.Saved() {
					remedy += " If a field is meant to differ, list it under server.volatile in deadzone.yaml."
				}
				t.violate(w, by(a), remedy, "attempt %d of write %s %s", a.number, w.Name, how)
				break
			}
		}
	}
}

// original is the reply that the others must repeat. Of replies that raced, it
// is the plainest complete one, since a replay may add to it but not take away.
func (t *trial) original(w *write) *attempt {
	first := w.firstSaved()
	if first == nil {
		return nil
	}
	raced := slices.DeleteFunc(slices.Clone(w.attempts), func(a *attempt) bool { return !a.Saved() || a.Received.After(first.Server.At) })
	return slices.MinFunc(raced, func(a, b *attempt) int {
		return cmp.Or(min(1, len(t.lacks(w, a.Server)))-min(1, len(t.lacks(w, b.Server))), len(a.Server.Body)-len(b.Server.Body))
	})
}

// lacks names something that every clean reply had and that this one has not.
func (t *trial) lacks(w *write, reply *fakeserver.Reply) string {
	clean := t.h.Terms.CleanReply
	switch {
	case w.Route != "":
		return ""
	case clean.Location && reply.Header.Get("Location") == "":
		return "a Location"
	case clean.Body && len(reply.Body) == 0:
		return "a body"
	}
	fields := dialect.Lookup(reply.Body, "$").Map()
	for _, name := range clean.Fields {
		if _, present := fields[name]; !present && !t.isVolatile(name) {
			return "the field " + name
		}
	}
	return ""
}

func (t *trial) isVolatile(field string) bool {
	kept, _ := dialect.Without(map[string]any{field: nil}, t.h.Terms.ReplyVolatile).(map[string]any)
	return len(kept) == 0
}

// departure says how a's reply fails to repeat the original; empty if it does,
// or if it only asked for another try.
func (t *trial) departure(w *write, original, a *attempt) string {
	if a == original || a.Key != original.Key {
		return ""
	}
	if !a.Saved() {
		if Retryable(a.Server) && (a != w.lastAttempt() || !w.Stuck) {
			return ""
		}
		return "got " + statusOf(a) + " and not the original reply"
	}
	if was, is := original.Server.Header.Get("Location"), a.Server.Header.Get("Location"); was != "" && is != was {
		return "got a reply in which " + Difference{Path: "Location", Before: was, After: is}.String()
	}
	for _, d := range Differences(dialect.Data(original.Server.Header, original.Server.Body), dialect.Data(a.Server.Header, a.Server.Body), t.h.Terms.ReplyVolatile...) {
		if d.Before != "" && !marksReplay(d) {
			return "got a reply in which " + d.String()
		}
	}
	return ""
}

var replayFlag = regexp.MustCompile(`(?i)(replay|duplicate|dedup|cached|idempoten)[^.]*$`)

// marksReplay reports whether d is only a flag that tells a replay from the
// original, as the Idempotent-Replayed header does, and no part of the data.
func marksReplay(d Difference) bool {
	return replayFlag.MatchString(d.Path) && (d.Before == "false" && d.After == "true" || d.Before == "true" && d.After == "false")
}
