package outbox

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Status is where a record stands in the queue.
type Status string

// A record starts pending. Only the user moves it on from failed or conflicted.
const (
	StatusPending    Status = "pending"
	StatusInFlight   Status = "in-flight"
	StatusFailed     Status = "failed"
	StatusConflicted Status = "conflicted"
	StatusSent       Status = "sent"
)

// State is what the user is shown.
type State string

// There are three states and no more.
const (
	Pending        State = "pending"
	Sent           State = "sent"
	NeedsAttention State = "needs attention"
)

// Record is a write as the store holds it.
type Record struct {
	ID            string // the idempotency key
	Entity        string
	Type          string
	Payload       json.RawMessage // nil once sent
	EntityVersion *int64          // as the user saw it, before any rebase
	Meta          string
	CreatedAt     time.Time

	Status    Status
	Held      bool // behind an unsent write to its entity, or one that it depends on
	Attempts  int
	LastError string
	Receipt   *Receipt  // set when sent
	Conflict  *Conflict // set when conflicted

	seq        int64
	user       string
	digest     []byte
	route      route
	departures int
}

// State reduces the record's status to what the user is shown.
func (r Record) State() State {
	switch r.Status {
	case StatusSent:
		return Sent
	case StatusFailed, StatusConflicted:
		return NeedsAttention
	default:
		return Pending
	}
}

// IsDelete reports whether the write deletes its entity. Show the entity struck
// through, with Undo on offer, until the record is sent.
func (r Record) IsDelete() bool { return strings.HasSuffix(r.Type, ".deleted") }

// Receipt is the server's proof that it has saved a write. Its ID is private:
// keep it out of URLs and logs.
type Receipt struct {
	ID      string    `json:"receipt"`
	Entity  string    `json:"entity"`
	Version int64     `json:"version"`
	SavedAt time.Time `json:"savedAt,omitzero"`
}

// Conflict is a write that contradicts a newer one. The server's values stand
// unless the user calls Promote or Edit.
type Conflict struct {
	ID      string           `json:"id"`
	Version int64            `json:"version"` // the entity's, when the conflict arose
	Fields  []ContestedField `json:"fields"`
}

// ContestedField holds both sides of a disagreement.
type ContestedField struct {
	Field  string `json:"field"`
	Server Side   `json:"server"`
	Yours  Side   `json:"yours"`
}

// Side is one value of a contested field, with who set it and when.
type Side struct {
	Value json.RawMessage `json:"value"`
	By    string          `json:"by"`
	At    time.Time       `json:"at,omitzero"`
}

// checksum covers all that the user asked for. It exposes damage, and tells a
// repeat of a natural key from a misuse of it after the payload is gone.
func (r Record) checksum() []byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q ", r.ID, r.user, r.Entity, r.Type)
	if r.EntityVersion != nil {
		fmt.Fprint(hash, *r.EntityVersion)
	}
	hash.Write(r.Payload)
	return hash.Sum(nil)
}

func (r Record) damaged() bool { return !bytes.Equal(r.digest, r.checksum()) }

const selectRecords = `SELECT seq, user, id, entity, type, payload, entity_version, meta, created_at,
	digest, route, status, NOT ready, attempts, departures, last_error, reply FROM writes `

func scanRecord(rows *sql.Rows) (r Record, err error) {
	var payload, route, reply []byte
	var createdAt int64
	err = rows.Scan(&r.seq, &r.user, &r.ID, &r.Entity, &r.Type, &payload, &r.EntityVersion, &r.Meta, &createdAt,
		&r.digest, &route, &r.Status, &r.Held, &r.Attempts, &r.departures, &r.LastError, &reply)
	if err != nil {
		return r, err
	}
	r.Payload, r.CreatedAt = payload, time.UnixMilli(createdAt)

	// Damage belongs to its record, and must not fail the query for the others.
	var damage error
	switch {
	case r.Status == StatusSent:
		damage = json.Unmarshal(reply, &r.Receipt)
	case r.Status == StatusConflicted:
		damage = json.Unmarshal(reply, &r.Conflict)
	case route != nil:
		damage = json.Unmarshal(route, &r.route)
	}
	if damage != nil {
		r.digest, r.LastError = nil, ErrDamaged.Error()
	}
	return r, nil
}
