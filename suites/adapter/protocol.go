// Package adapter is the protocol between deadzone and a client under test,
// and what a Go program needs to speak it. docs/adapter.md is its manual.
package adapter

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The operations. Start, write and status go to every client; the others only
// to one that lists the capability they belong to.
const (
	OpStart   = "start"
	OpWrite   = "write"
	OpStatus  = "status"
	OpNetwork = "network"
	OpSignIn  = "signin"
	OpUndo    = "undo"
	OpClock   = "clock"
)

// The capabilities that a client may list in its reply to start.
const (
	CanNetwork   = "network"
	CanAuth      = "auth"
	CanUsers     = "users"
	CanShared    = "shared"
	CanConflicts = "conflicts"
	CanDepends   = "depends"
	CanDelete    = "delete"
	CanCap       = "cap"
	CanClock     = "clock"
)

// Request is one message to a client. Op says which other fields are set.
type Request struct {
	Seq int    `json:"seq"`
	Op  string `json:"op"`

	// start
	URL      string  `json:"url,omitempty"`
	Dir      string  `json:"dir,omitempty"`
	TokenURL string  `json:"token_url,omitempty"`
	Timing   *Timing `json:"timing,omitempty"`
	CapBytes int     `json:"cap_bytes,omitempty"` // zero: the client's own ceiling

	// start and signin
	User  string `json:"user,omitempty"`
	Token string `json:"token,omitempty"`

	// start and network
	Online *bool `json:"online,omitempty"`

	// start and clock: how far the wall clock is from the true time
	ClockOffsetMS *int64 `json:"clock_offset_ms,omitempty"`

	// write and undo
	Write string `json:"write,omitempty"`

	// write
	Entity  string          `json:"entity,omitempty"`
	Type    string          `json:"type,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	Version *int64          `json:"version,omitempty"` // the version of the entity that the user saw
	After   []string        `json:"after,omitempty"`   // labels of the writes that this one depends on
	Delete  bool            `json:"delete,omitempty"`
}

// Timing is how quickly a client retries and gives up on an attempt.
type Timing struct {
	RetryMinMS int `json:"retry_min_ms"`
	RetryMaxMS int `json:"retry_max_ms"`
	TimeoutMS  int `json:"timeout_ms"`
	PollMS     int `json:"poll_ms,omitempty"`  // how often an idle queue is looked at
	LeaseMS    int `json:"lease_ms,omitempty"` // how long a dead process keeps its hold on the queue
}

// Reply is a client's answer to the request whose Seq is Re.
type Reply struct {
	Re    int    `json:"re"`
	Error string `json:"error,omitempty"`

	// start
	Name string   `json:"name,omitempty"`
	Can  []string `json:"can,omitempty"`

	// status
	Status
}

// Status is what the user would see. An accepted write in neither list is
// being shown as sent.
type Status struct {
	Pending   []string   `json:"pending"`
	Attention []string   `json:"attention"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	NearCap   bool       `json:"near_cap,omitempty"`
}

// Conflict is one contested field of a write that needs attention.
type Conflict struct {
	Write  string          `json:"write"`
	Field  string          `json:"field"`
	Mine   json.RawMessage `json:"mine"`
	Theirs json.RawMessage `json:"theirs"`
}

// ParseReply reads a client's reply to op, and says which field is wrong if one
// is. Fields that belong to other operations may hold anything.
func ParseReply(op string, text []byte) (Reply, error) {
	var reply Reply
	err := json.Unmarshal(text, &struct {
		Re    *int
		Error *string
	}{&reply.Re, &reply.Error})
	switch {
	case err != nil:
	case op == OpStart:
		err = json.Unmarshal(text, &struct {
			Name *string
			Can  *[]string
		}{&reply.Name, &reply.Can})
	case op == OpStatus:
		err = json.Unmarshal(text, &reply.Status)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return reply, fmt.Errorf("its reply has a JSON %s where %s is expected, in %.200s", wrong.Value, wrong.Type, text)
	}
	return reply, err
}
