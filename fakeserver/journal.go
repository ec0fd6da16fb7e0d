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
// has not happened. Headers and bodies are as they came, credentials included,
// and are shared with the fake: read them only.
type Attempt struct {
	ID     int         `json:"id"` // counts from 1
	Kind   Kind        `json:"kind"`
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"-"`
	Body   []byte      `json:"-"` // its first MaxKeptBody bytes, decompressed
	Writes []Write     `json:"writes,omitempty"`
	// Partial means that the client never finished sending the body.
	Partial bool `json:"partial,omitempty"`
	// Unreadable is why the body could not be searched for tracers, or not all of it.
	Unreadable string `json:"unreadable,omitempty"`
	// Unanswered is why the server gave no reply, or only part of one.
	Unanswered string `json:"unanswered,omitempty"`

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

// MaxKeptBody is how much of a body the journal keeps.
const MaxKeptBody = 16 << 10

// keep is a body as the journal stores it: decompressed and cut short.
func keep(header http.Header, body []byte) []byte {
	if len(header["Content-Encoding"]) > 0 {
		if plain, err := dialect.Decompress(header, body); err == nil {
			body = plain
		}
	}
	if cap(body) > MaxKeptBody {
		return bytes.Clone(body[:min(len(body), MaxKeptBody)])
	}
	return body
}

// MaxJournalBytes is how much text the journal holds before it forgets attempts, however few it has.
const MaxJournalBytes = 64 << 20

// journal is the latest attempts, with IDs that follow on from each other.
type journal struct {
	entries []entry
	total   int // ever added
	bytes   int
}

type entry struct {
	attempt *Attempt
	bytes   int
}

func (j *journal) add(a *Attempt, size int) {
	if len(j.entries) == size {
		j.forgetOldest()
	}
	j.total++
	a.ID = j.total
	j.entries = append(j.entries, entry{attempt: a})
}

// weigh counts the text of an attempt that has ended. Until then its request holds that text anyway.
func (j *journal) weigh(a *Attempt) {
	i := len(j.entries) - 1 - (j.total - a.ID)
	if i < 0 {
		return
	}
	n := len(a.URL) + headerBytes(a.Header) + len(a.Body)
	for _, w := range a.Writes {
		n += len(w.Tracer) + len(w.Key) + len(w.Digest) + len(w.Content)
	}
	for _, reply := range []*Reply{a.Server, a.Reply} {
		if reply != nil {
			n += headerBytes(reply.Header) + len(reply.Body)
		}
	}
	j.entries[i].bytes = n
	for j.bytes += n; j.bytes > MaxJournalBytes; {
		j.forgetOldest()
	}
}

func headerBytes(header http.Header) (n int) {
	for name, values := range header {
		for _, value := range values {
			n += len(name) + len(value)
		}
	}
	return n
}

func (j *journal) forgetOldest() {
	j.bytes -= j.entries[0].bytes
	j.entries[0] = entry{}
	j.entries = j.entries[1:]
}

// clear leaves the IDs running, so that none is ever used twice.
func (j *journal) clear() { *j = journal{total: j.total} }

// Journal is a list of attempts, oldest first. Its JSON has their headers and
// bodies, and no credentials.
type Journal []Attempt

// Journal returns the latest attempts.
func (f *Fake) Journal() Journal {
	f.mu.Lock()
	defer f.mu.Unlock()
	attempts := make(Journal, len(f.journal.entries))
	for i, e := range f.journal.entries {
		attempts[i] = *e.attempt
	}
	return attempts
}

// Reads reports whether the attempt is a GET or a HEAD.
func (a *Attempt) Reads() bool { return a.Method == http.MethodGet || a.Method == http.MethodHead }
