package outbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Write is something that the user did.
type Write struct {
	// Entity names what it was done to. Writes to one entity are sent in order.
	Entity string
	// Type is the intent, such as "shipment.collected". One that ends in
	// ".deleted" deletes the entity.
	Type string
	// Payload is anything that encodes as a JSON object. Default: {}.
	Payload any
	// EntityVersion is the version that the user saw. Default: no version check.
	EntityVersion *int64
	// ID is a natural key, such as an order number: up to 255 visible ASCII
	// characters, with no quote or backslash. Appending the same write under it
	// again returns the first record. Default: a random UUID.
	ID string
	// After lists the IDs of writes that must be sent before this one.
	After []string
	// Meta is the application's own, such as the row that shows the write. It is
	// stored with the write, in the same transaction, and never sent.
	Meta string
}

// maxText bounds the parts of a write that the ceiling does not count.
const maxText = 4096

var validKey = regexp.MustCompile(`^[!#-\[\]-~]{1,255}$`)

// Append queues a write for the signed-in user. When it returns nil the write is
// on disk and the user may be told so; on an error, tell them it was not saved.
// It never waits for the network.
func (o *Outbox) Append(ctx context.Context, w Write) (Record, error) {
	draft, err := w.record()
	if err != nil {
		return Record{}, err
	}
	draft.CreatedAt = o.cfg.Now()

	var stored Record
	err = o.change(ctx, func(q queue) (err error) {
		draft.user = q.user
		if w.ID != "" {
			stored, err = q.get(w.ID)
			if err == nil && !bytes.Equal(stored.digest, draft.checksum()) {
				return fmt.Errorf("%w: %q", ErrKeyUsed, w.ID)
			}
			if !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		if err := q.checkRoom(len(draft.Payload)); err != nil {
			return err
		}
		if err := q.insert(draft, w.After); err != nil {
			return err
		}
		stored, err = q.get(draft.ID)
		return err
	})
	if err != nil {
		return Record{}, err
	}
	return stored, nil
}

func (w Write) record() (r Record, err error) {
	r = Record{ID: w.ID, Entity: w.Entity, Type: w.Type, EntityVersion: w.EntityVersion, Meta: w.Meta}
	if r.ID == "" {
		r.ID = uuid.NewString()
	}
	switch {
	case w.Entity == "" || w.Type == "":
		return r, fmt.Errorf("%w: Entity and Type are required", ErrInvalid)
	case max(len(w.Entity), len(w.Type), len(w.Meta)) > maxText:
		return r, fmt.Errorf("%w: Entity, Type and Meta hold at most %d bytes each", ErrInvalid, maxText)
	case !utf8.ValidString(w.Entity) || !utf8.ValidString(w.Type):
		return r, fmt.Errorf("%w: Entity and Type must be UTF-8", ErrInvalid)
	case !validKey.MatchString(r.ID):
		return r, fmt.Errorf("%w: ID must be at most 255 visible ASCII characters, with no quote or backslash", ErrInvalid)
	case w.EntityVersion != nil && *w.EntityVersion < 0:
		return r, fmt.Errorf("%w: EntityVersion is negative", ErrInvalid)
	}
	if r.Payload, err = encode(w.Payload); err != nil {
		return r, fmt.Errorf("%w: Payload: %w", ErrInvalid, err)
	}
	if string(r.Payload) == "null" {
		r.Payload = json.RawMessage("{}")
	}
	if r.Payload[0] != '{' || !utf8.Valid(r.Payload) {
		return r, fmt.Errorf("%w: Payload must encode as a JSON object in UTF-8", ErrInvalid)
	}
	return r, nil
}

// encode is json.Marshal without the HTML escapes, which would alter a raw
// payload and count against the ceiling.
func encode(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(buf.Bytes()), err
}
