// Package history is the record of one run of a scenario: all that the rules
// may know. It is plain data, so a history can be written by hand in a test.
package history

import (
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
)

// History is what happened. Each list is in the order in which its items
// began. A zero time is a thing that never happened.
type History struct {
	Subject scenarios.Subject
	Terms   Terms
	Expect  map[string]scenarios.Expectation
	Start   time.Time

	Writes   []*Write
	Attempts []Attempt
	Looks    []Look
	Events   []Event
	Stalls   []Stall
	Skips    []Skip

	// Effects are the tracers that the probe last showed, in its order.
	Effects []string
	Probed  time.Time

	// Notices are the requests that the notification provider got, and Outcomes
	// what the server said had become of them.
	Notices  []fakeserver.Attempt
	Outcomes []Outcome

	// Finished is when the run had waited as long as the contract asks. Without
	// it, only what did happen can be judged, not what failed to.
	Finished time.Time
}

// Terms are the settings that a history is judged under.
type Terms struct {
	Timing adapter.Timing
	Probe  Probe
	// KeyPlace says where keys travel. It is empty for an API without keys.
	KeyPlace  string
	Coalesces bool // the client may fold a write into a later one to the same entity
	CapBytes  int

	ReceiptPath string // where a receipt is in a reply; empty if unknown

	// CleanReply is the shape of the server's reply to a first, clean write.
	CleanReply    ReplyShape
	ReplyVolatile []string
	Lock          time.Duration

	Provider        scenarios.Provider
	ProviderDedupes bool
	DeliveredWord   string
}

// ReplyShape is what every clean reply was seen to have.
type ReplyShape struct {
	Fields   []string
	Body     bool
	Location bool
}

// Probe is what the effects probe was found able to show.
type Probe struct {
	// PerEffect is how often a tracer appears for one effect, by route.
	// A route that is missing counts once.
	PerEffect map[scenarios.Route]int
	// Repeats means that it showed each clean write as several like records. It
	// may list each effect so, or the server may have applied each write so often.
	Repeats   bool
	Shows     Shows
	Unordered bool
	// EditsOverwrite means that a versioned edit hides the entity's earlier writes.
	EditsOverwrite bool
}

// Shows is which effects a probe shows.
type Shows int

// What a probe can show.
const (
	EveryEffect Shows = iota
	LatestPerEntity
	LatestOfAll
)

// Write is one intent.
type Write struct {
	Name, Tracer, Entity string
	User                 scenarios.User
	Made                 time.Time

	// For a client's write:
	Fields   map[string]any // what it sets, less the tracer
	Size     int            // of its payload
	Version  *int
	After    []string
	Delete   bool
	Office   bool      // somebody else made it, straight at the server
	Answered time.Time // when the client accepted or refused it
	Refusal  string
	Blocked  bool // the client would not answer while the link was down
	InDoubt  bool // the client was killed before it answered
	Undone   time.Time

	// For a write that the harness sends to a server:
	Key   string
	Route scenarios.Route
	// Stuck means that retries got no final reply in the time allowed.
	Stuck bool
}

// Accepted reports whether the user was told that the write is accepted.
func (w *Write) Accepted() bool { return !w.Answered.IsZero() && w.Refusal == "" }

// Attempt is one request. The fields that it adds are for those that the
// harness itself sends to a server.
type Attempt struct {
	fakeserver.Attempt
	Write string
	As    scenarios.User
	Via   scenarios.Process
	// Broken says why there is no reply.
	Broken string
}

// Saved reports whether the server acknowledged the attempt.
func (a *Attempt) Saved() bool { return a.Server != nil && a.Server.Meaning == dialect.Saved }

// Look is one reading of what the user sees.
type Look struct {
	Asked, Answered time.Time
	User            scenarios.User
	adapter.Status
}

// Event is something that the harness did to the world.
type Event struct {
	At      time.Time
	Kind    EventKind
	Process scenarios.Process // for the kinds that happen to one
	Detail  string
}

// EventKind is a kind of Event.
type EventKind string

// The kinds of event.
const (
	Killed   EventKind = "killed"
	Launched EventKind = "launched"
	Frozen   EventKind = "frozen"
	Thawed   EventKind = "thawed"
	SignedIn EventKind = "signed-in"
	ClockSet EventKind = "clock-set"
	Link     EventKind = "link"
	Expired  EventKind = "expired"
	Released EventKind = "released"
	Undid    EventKind = "undid"
)

// Stall is a wait whose event never came.
type Stall struct {
	At   time.Time
	Wait scenarios.Wait
}

// Skip is a jump forward of a page's clock, which a skipped wait made.
type Skip struct {
	At time.Time
	By time.Duration
}

// Outcome is one reading of what the server says about a write's notification.
type Outcome struct {
	At    time.Time
	Write string
	State string // one of the states below, or the server's own word if it is none of them
}

// The states of a notification.
const (
	Disabled  = "disabled"
	Pending   = "pending"
	Delivered = "delivered"
	Failed    = "failed"
	Unknown   = "unknown"
)
