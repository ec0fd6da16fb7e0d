package rules

import (
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
)

// truth is the outcome that each behaviour of the provider makes true.
var truth = map[scenarios.Provider]string{
	scenarios.Provider(fakeserver.ProviderAccepts): history.Delivered,
	scenarios.Provider(fakeserver.ProviderRefuses): history.Failed,
	scenarios.Provider(fakeserver.ProviderSilent):  history.Unknown,
	scenarios.ProviderOff:                          history.Disabled,
}

// notified: the record survives any notification outcome, the outcome is told
// truly, and unknown is not resent blindly.
func notified(t *trial) {
	want := truth[t.h.Terms.Provider]
	if want == "" {
		return
	}
	// Among several writes, only its tracer tells whose a notification is.
	anonymous := len(t.writes) > 1 && slices.ContainsFunc(t.h.Notices, func(n fakeserver.Attempt) bool { return len(n.Writes) == 0 })
	noticesOf, mostTo := t.noticesByTracer(), map[string]int{}
	for _, w := range t.writes {
		mostTo[w.Entity] = max(mostTo[w.Entity], len(noticesOf[w.Tracer]))
	}
	for _, w := range t.writes {
		// A write may be refused for its key, id or version, which other rules judge.
		if w.firstSaved() == nil && (w.Route != "" || len(t.sharingKey(w)) > 0) {
			continue
		}
		notices := noticesOf[w.Tracer]
		if t.ended(w) && (w.firstSaved() == nil || !w.applied()) {
			t.violate(w, by(w.lastAttempt()), "Commit the record first, and keep the notification's outcome as a separate fact.",
				"write %s was lost or refused along with its notification, whose outcome is %q", w.Name, want)
			continue
		}
		if anonymous {
			t.cannotObserve()
			continue
		}
		if claim := w.find(func(a *attempt) bool { return t.claimsDelivery(a, notices) }); claim != nil {
			t.violate(w, by(claim), "Let the receipt say only that the write is saved.", "the reply to write %s claims a delivery that the provider had not confirmed", w.Name)
		}
		sameKey := len(notices) > 0 && notices[0].Header.Get(dialect.KeyHeader) != "" && !slices.ContainsFunc(notices, func(n fakeserver.Attempt) bool {
			return n.Header.Get(dialect.KeyHeader) != notices[0].Header.Get(dialect.KeyHeader)
		})
		safeToResend := want == history.Failed || t.h.Terms.ProviderDedupes && sameKey
		if len(notices) > len(w.twins) && !safeToResend {
			t.violate(w, seen(notices[1].Received), "Resend only at an operator's command, or under a key that the provider deduplicates (server.notifications.provider_dedupes).",
				"the notification for write %s was sent %d times, though the provider had taken the first", w.Name, len(notices))
		}
		// An outcome may be asked for by entity, and then be that of another write to it.
		if len(notices) == 0 && mostTo[w.Entity] > 0 {
			t.cannotObserve()
		}
		toldTruly(t, w, want, mostTo[w.Entity], safeToResend)
	}
}

func (t *trial) noticesByTracer() map[string][]fakeserver.Attempt {
	if len(t.writes) == 1 {
		return map[string][]fakeserver.Attempt{t.writes[0].Tracer: t.h.Notices}
	}
	notices := map[string][]fakeserver.Attempt{}
	for _, n := range t.h.Notices {
		for _, carried := range n.Writes {
			notices[carried.Tracer] = append(notices[carried.Tracer], n)
		}
	}
	return notices
}

func toldTruly(t *trial, w *write, want string, notices int, safeToResend bool) {
	const remedy = "Store the outcome as disabled, pending, delivered, failed or unknown. A timeout is unknown, not failed."
	var last *history.Outcome
	for i := range t.h.Outcomes {
		if o := &t.h.Outcomes[i]; o.Write == w.Name && (last == nil || last.State == want || last.State == history.Pending || last.State == history.Unknown) {
			last = o // the first false word stands, even if it is later put right
		}
	}
	switch {
	case last == nil || !t.finished():
	case last.State == history.Pending && safeToResend && notices > 1: // it is still trying, as it may
	case last.State == history.Unknown && want != history.Disabled && t.killedBeforeTelling(last): // it may have died in the sending
	case last.State != want:
		when := seen(last.At)
		when.isTimed = last.State == history.Unknown || last.State == history.Pending
		t.violate(w, when, remedy, "the notification for write %s is told as %q, and the truth is %q", w.Name, last.State, want)
	case notices == 0 && want != history.Disabled:
		t.violate(w, seen(last.At), remedy, "the notification for write %s is told as %q, but it was never sent", w.Name, last.State)
	}
}

// killedBeforeTelling reports whether a server was killed before the outcome was first read.
func (t *trial) killedBeforeTelling(o *history.Outcome) bool {
	first := t.h.Outcomes[slices.IndexFunc(t.h.Outcomes, func(other history.Outcome) bool { return other.Write == o.Write })]
	return slices.ContainsFunc(t.h.Events, func(e history.Event) bool { return e.Kind == history.Killed && e.At.Before(first.At) })
}

var (
	deliveryFlag  = regexp.MustCompile(`(?i)"(notified|delivered|(email|notification)_?(sent|delivered))"\s*:\s*true`)
	aboutDelivery = regexp.MustCompile(`(?i)deliver|noti[fc]|mail|sms|push|hook`)
)

// saysDelivered reports whether a reply tells of a delivery. A word such as ok
// does so only in a field that is about one.
func (t *trial) saysDelivered(body []byte) bool {
	word := t.h.Terms.DeliveredWord
	var says func(path string, node gjson.Result) bool
	says = func(path string, node gjson.Result) (found bool) {
		if node.Type != gjson.JSON {
			return node.Type == gjson.String && node.Str == word && aboutDelivery.MatchString(path+" "+word)
		}
		node.ForEach(func(name, child gjson.Result) bool {
			found = says(path+"."+name.Str, child)
			return !found
		})
		return found
	}
	return deliveryFlag.Match(body) || says("", gjson.ParseBytes(body))
}

func (t *trial) claimsDelivery(a *attempt, notices []fakeserver.Attempt) bool {
	if !a.Saved() || !t.saysDelivered(a.Server.Body) {
		return false
	}
	return !slices.ContainsFunc(notices, func(n fakeserver.Attempt) bool {
		return n.Reply != nil && n.Reply.Meaning == dialect.Saved && n.Reply.At.Before(a.Server.At)
	})
}
