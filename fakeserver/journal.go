package fakeserver

import (
	"bytes"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Kind is what a request was for.
type Kind string

// The kinds of request.
const (
	KindWrite Kind = "write" // it carries a tracer
	KindToken Kind = "token" // it asks for a token
	KindOther Kind = "other"
)

// Attempt is one request and what became of it. A zero time is a thing that
// has not happened. Header is as it came, credentials included.
type Attempt struct {
	ID     int         `json:"id"` // counts from 1
	Kind   Kind        `json:"kind"`
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"-"`
	Writes []Write     `json:"writes,omitempty"`
	// Partial means that the client never finished sending the body.
	Partial bool `json:"partial,omitempty"`
	// Unreadable is why the body could not be searched for tracers.
	Unreadable string `json:"unreadable,omitempty"`

	// Token is the token of ours that the request bore or, for KindToken, was given.
	Token *Token `json:"token,omitempty"`
	// Revoked lists the live tokens that this request for a token put an end to.
	Revoked []Token `json:"revoked,omitempty"`
	Fault   *Fault  `json:"fault,omitempty"`

	Received  time.Time `json:"received"`
	Held      time.Time `json:"held,omitzero"`
	Forwarded time.Time `json:"forwarded,omitzero"` // when it first left, whole, for the server
	Ended     time.Time `json:"ended,omitzero"`

	Server *Reply `json:"server,omitempty"` // what the server answered
	Reply  *Reply `json:"reply,omitempty"`  // what the client was sent
}

// Write is one write in one attempt.
type Write struct {
	dialect.Write
	Number int `json:"number"` // which attempt of this write, from 1
}

// Reply is an HTTP reply. The journal keeps the first MaxKeptBody bytes of its body.
type Reply struct {
	At      time.Time       `json:"at"`
	Status  int             `json:"status"`
	Header  http.Header     `json:"-"`
	Body    []byte          `json:"-"`
	Meaning dialect.Meaning `json:"meaning"`
	// Whole means that all of it was sent, to a client that was still there.
	Whole bool `json:"whole"`
}

// MaxKeptBody is how much of a reply's body the journal keeps.
const MaxKeptBody = 16 << 10

// kept is the reply as the journal stores it: decompressed and cut short.
func (r Reply) kept() *Reply {
	if plain, err := dialect.Decompress(r.Header, r.Body); err == nil {
		r.Body = plain
	}
	r.Body = bytes.Clone(r.Body[:min(len(r.Body), MaxKeptBody)])
	return &r
}

// journal is a ring of the latest attempts.
type journal struct {
	size     int
	total    int
	attempts []*Attempt
}

func (j *journal) add(a *Attempt) {
	if len(j.attempts) < j.size {
		j.attempts = append(j.attempts, a)
	} else {
		j.attempts[j.total%j.size] = a
	}
	j.total++
	a.ID = j.total
}

// Journal returns the latest attempts, oldest first.
func (f *Fake) Journal() []Attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	j := &f.journal
	attempts := make([]Attempt, len(j.attempts))
	for i := range attempts {
		attempts[i] = *j.attempts[(j.total+i)%len(attempts)]
	}
	return attempts
}
