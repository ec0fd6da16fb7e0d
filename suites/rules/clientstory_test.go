package rules_test

import (
	"net/http"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// clientStory writes a client's history, one moment after another. It plays a
// server that applies each key once.
type clientStory struct {
	history.History
	clock    time.Time
	user     scenarios.User
	token    fakeserver.Token
	usedKeys map[string]bool
}

func newClientStory() *clientStory {
	s := &clientStory{clock: time.Unix(1000, 0), user: scenarios.Ana, token: fakeserver.Token{User: "ana", Serial: 1}, usedKeys: map[string]bool{}}
	s.Subject, s.Start = scenarios.Client, s.tick()
	s.Terms = history.Terms{Timing: adapter.Timing{RetryMinMS: 20, RetryMaxMS: 200, TimeoutMS: 500}, KeyPlace: "a header", ReceiptPath: "receipt"}
	return s
}

func (s *clientStory) after(d time.Duration) time.Time {
	s.clock = s.clock.Add(d)
	return s.clock
}

func (s *clientStory) tick() time.Time { return s.after(100 * time.Microsecond) }

// accept makes a write whose tracer is its name.
func (s *clientStory) accept(name, entity string) *history.Write {
	w := &history.Write{Name: name, Tracer: name, Entity: entity, User: s.user, Made: s.tick(), Answered: s.tick()}
	s.Writes = append(s.Writes, w)
	return w
}

// fate is what becomes of an attempt.
type fate struct {
	saved  bool // it reaches the server
	status int  // of the reply; 0 for none
	cut    bool
	header http.Header
	calm   bool // no fault is behind it
}

var (
	acked       = fate{saved: true, status: 201, calm: true}
	ackLost     = fate{saved: true}
	ackCut      = fate{saved: true, status: 201, cut: true}
	tooLate     = fate{saved: true, status: 201, cut: true, calm: true}
	lost        = fate{}
	unavailable = fate{status: 503}
	expired     = fate{status: 401}
	refused     = fate{status: 422}
	refusalCut  = fate{status: 422, cut: true}
	rateLimited = fate{status: 429, header: http.Header{"Retry-After": {"1"}}}
)

// send adds an attempt under the write's usual key.
func (s *clientStory) send(w *history.Write, f fate) *history.Attempt {
	return s.sendAs(w, "key-"+w.Name, f)
}

func (s *clientStory) sendAs(w *history.Write, key string, f fate) *history.Attempt {
	carried := fakeserver.Write{Write: dialect.Write{Tracer: w.Tracer, Key: key, Digest: w.Tracer}, Number: 1}
	for _, a := range s.Attempts {
		if len(a.Writes) > 0 && a.Writes[0].Tracer == w.Tracer {
			carried.Number++
		}
	}
	a := fakeserver.Attempt{ID: len(s.Attempts) + 1, Kind: fakeserver.KindWrite, URL: "/v1/mutations", Writes: []fakeserver.Write{carried}, Token: new(s.token), Received: s.tick()}
	if !f.calm {
		a.Fault = new(fakeserver.Fault)
	}
	if f.saved {
		a.Forwarded = s.tick()
		a.Server = &fakeserver.Reply{At: s.tick(), Status: 201, Meaning: dialect.Saved, Whole: true, Body: []byte(`{"receipt":"receipt-of-` + w.Name + `."}`)}
		if !s.usedKeys[key] {
			s.usedKeys[key], s.Effects = key != "", append(s.Effects, w.Tracer)
		}
	}
	if f.status != 0 {
		a.Reply = &fakeserver.Reply{At: s.tick(), Status: f.status, Header: f.header, Whole: !f.cut, Meaning: new(dialect.Dialect).Mean(f.status, nil)}
	}
	return s.add(a)
}

func (s *clientStory) add(a fakeserver.Attempt) *history.Attempt {
	a.Ended = s.tick()
	s.Attempts = append(s.Attempts, history.Attempt{Attempt: a})
	return &s.Attempts[len(s.Attempts)-1]
}

// retry makes n attempts, each followed by a gap.
func (s *clientStory) retry(w *history.Write, f fate, n int, gap time.Duration) {
	for range n {
		s.send(w, f)
		s.after(gap)
	}
}

// refresh gets the user a new token, and returns the request for it.
func (s *clientStory) refresh() *history.Attempt {
	s.token.Serial++
	return s.add(fakeserver.Attempt{
		ID: len(s.Attempts) + 1, Kind: fakeserver.KindToken, Token: new(s.token), Received: s.tick(),
		Reply: &fakeserver.Reply{At: s.tick(), Status: 200, Meaning: dialect.Saved, Whole: true},
	})
}

func (s *clientStory) event(kind history.EventKind) {
	s.Events = append(s.Events, history.Event{At: s.tick(), Kind: kind, Process: scenarios.TheClient})
}

func (s *clientStory) relaunch() {
	s.event(history.Killed)
	s.event(history.Launched)
}

func (s *clientStory) shows(status adapter.Status) {
	s.Looks = append(s.Looks, history.Look{Asked: s.tick(), Answered: s.tick(), User: s.user, Status: status})
}

func allSent() adapter.Status                       { return adapter.Status{} }
func stillPending(names ...string) adapter.Status   { return adapter.Status{Pending: names} }
func needsAttention(names ...string) adapter.Status { return adapter.Status{Attention: names} }

// end finishes the story with the user seeing status.
func (s *clientStory) end(status adapter.Status) {
	s.shows(status)
	s.Probed, s.Finished = s.tick(), s.tick()
}

// blamed lists the rules that are broken in their own right.
func blamed(j rules.Judgement) (roots []scenarios.Rule) {
	for _, v := range j.Violations {
		if v.Follows == "" {
			roots = append(roots, v.Rule)
		}
	}
	return slices.Compact(roots)
}
