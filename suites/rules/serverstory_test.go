package rules_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// serverStory writes a server's history, one moment after another.
type serverStory struct {
	history.History
	clock time.Time
}

func (s *serverStory) tick() time.Time {
	s.clock = s.clock.Add(time.Millisecond)
	return s.clock
}

// write makes one of Ana's writes, whose tracer is its name.
func (s *serverStory) write(name, key string) *history.Write {
	w := &history.Write{Name: name, Tracer: name, Entity: name, Key: key, User: scenarios.Ana, Made: s.tick()}
	s.Writes = append(s.Writes, w)
	return w
}

// send adds an attempt and its reply; a status of 0 is no reply.
func (s *serverStory) send(w *history.Write, status int, body string) *history.Attempt {
	carried := fakeserver.Write{Write: dialect.Write{Tracer: w.Tracer, Key: w.Key}, Number: 1}
	for _, a := range s.Attempts {
		if a.Write == w.Name {
			carried.Number++
		}
	}
	a := fakeserver.Attempt{ID: len(s.Attempts) + 1, Kind: fakeserver.KindWrite, Writes: []fakeserver.Write{carried}, Received: s.tick(), Forwarded: s.tick()}
	if status != 0 {
		a.Server = &fakeserver.Reply{At: s.tick(), Status: status, Header: http.Header{}, Body: []byte(body), Whole: true, Meaning: new(dialect.Dialect).Mean(status, []byte(body))}
	}
	a.Reply, a.Ended = a.Server, s.tick()
	s.Attempts = append(s.Attempts, history.Attempt{Attempt: a, Write: w.Name, As: w.User})
	return &s.Attempts[len(s.Attempts)-1]
}

// notice adds a request to the provider, which never answers it.
func (s *serverStory) notice(key string) {
	s.Notices = append(s.Notices, fakeserver.Attempt{Received: s.tick(), Header: http.Header{dialect.KeyHeader: {key}}})
}

func (s *serverStory) kill() {
	s.Events = append(s.Events, history.Event{At: s.tick(), Kind: history.Killed, Process: scenarios.TheServer})
}

func (s *serverStory) told(state string) {
	s.Outcomes = append(s.Outcomes, history.Outcome{At: s.tick(), Write: "a", State: state})
}

// serverCase is a story that begins with a write a under the key k, and ends with these effects.
type serverCase struct {
	tell    func(s *serverStory, a *history.Write)
	effects []string
	want    string // the rule that is broken, "doubt", or nothing
}

func (c serverCase) judge() rules.Judgement {
	s := &serverStory{clock: time.Unix(1, 0)}
	s.Subject, s.Start = scenarios.Server, s.tick()
	s.Terms = history.Terms{CleanReply: history.ReplyShape{Body: true, Fields: []string{"id"}}, DeliveredWord: history.Delivered}
	c.tell(s, s.write("a", "k"))
	s.Effects, s.Probed, s.Finished = c.effects, s.tick(), s.tick()
	return rules.Judge(&s.History)
}

func judgeServerCases(t *testing.T, cases map[string]serverCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			judgement := c.judge()
			var got []string
			for _, v := range judgement.Violations {
				if v.Follows == "" {
					got = append(got, string(v.Rule))
				}
			}
			if len(got) == 0 && len(judgement.Doubts) > 0 {
				got = []string{"doubt"}
			} else if len(got) == 0 {
				got = []string{""}
			}
			assert.Equal(t, []string{c.want}, slices.Compact(got), "%+v", judgement)
		})
	}
}
