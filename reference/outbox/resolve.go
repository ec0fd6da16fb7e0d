package outbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// Undo withdraws a write, typically a delete, that has not left the device. After
// that it returns ErrTooLate, since the server may have applied it. Writes that
// depend on it come to need attention.
func (o *Outbox) Undo(ctx context.Context, id string) error {
	return o.change(ctx, func(q queue) error {
		r, err := q.get(id)
		if err != nil {
			return err
		}
		if r.departures > 0 {
			return fmt.Errorf("%w: %q is %s", ErrTooLate, id, r.Status)
		}
		return q.remove(r)
	})
}

// Discard drops a write that needs attention, which frees the writes behind it.
// Writes that depend on it come to need attention themselves.
func (o *Outbox) Discard(ctx context.Context, id string) error {
	return o.change(ctx, func(q queue) error {
		r, err := q.getIf(id, StatusFailed, StatusConflicted)
		if err != nil {
			return err
		}
		return q.remove(r)
	})
}

// Retry queues a failed write again, with the same key and content. A conflict
// would only be replayed: settle one with Promote, Edit or Discard.
func (o *Outbox) Retry(ctx context.Context, id string) error {
	_, err := o.requeue(ctx, id, func(*Record) error { return nil }, StatusFailed)
	return err
}

// Edit gives a write that needs attention a new payload and the version that the
// user now sees (nil for no check). New content needs a new key, so the returned
// record has a new ID. It keeps its place in the queue, and its dependents.
func (o *Outbox) Edit(ctx context.Context, id string, payload any, entityVersion *int64) (Record, error) {
	return o.requeue(ctx, id, func(r *Record) error {
		edited, err := Write{Entity: r.Entity, Type: r.Type, Payload: payload, EntityVersion: entityVersion}.record()
		r.ID, r.Payload, r.EntityVersion, r.route = edited.ID, edited.Payload, entityVersion, route{}
		return err
	}, StatusFailed, StatusConflicted)
}

// Promote settles a conflict in the user's favour, by queueing a request that
// the server apply the losing write. The returned record has a new ID.
func (o *Outbox) Promote(ctx context.Context, id string) (Record, error) {
	return o.requeue(ctx, id, func(r *Record) error {
		if r.Conflict == nil || r.Conflict.ID == "" {
			return fmt.Errorf("%w: the server gave the conflict of %q no id; use Edit", ErrWrongStatus, id)
		}
		r.ID, r.route = uuid.NewString(), route{Fixed: true, Promotes: r.Conflict.ID}
		return nil
	}, StatusConflicted)
}

// requeue makes a record pending again, as amend leaves it.
func (o *Outbox) requeue(ctx context.Context, id string, amend func(*Record) error, from ...Status) (Record, error) {
	var stored Record
	err := o.change(ctx, func(q queue) error {
		r, err := q.getIf(id, from...)
		if err != nil {
			return err
		}
		if r.damaged() {
			return fmt.Errorf("%w: %q", ErrDamaged, id)
		}
		size := len(r.Payload)
		if err := amend(&r); err != nil {
			return err
		}
		if err := q.checkRoom(len(r.Payload) - size); err != nil {
			return err
		}
		route, err := encode(r.route)
		if err != nil {
			return err
		}
		err = q.exec(`UPDATE writes SET id = ?, payload = ?, entity_version = ?, digest = ?, route = ?,
			status = 'pending', attempts = 0, departures = 0, last_error = '', reply = NULL,
			due = 0, earliest = 0, retry_after = 0 WHERE seq = ?`,
			r.ID, []byte(r.Payload), r.EntityVersion, r.checksum(), route, r.seq)
		if err != nil {
			return err
		}
		stored, err = q.get(r.ID)
		return err
	})
	if err != nil {
		return Record{}, err
	}
	return stored, nil
}

func (q queue) getIf(id string, want ...Status) (Record, error) {
	r, err := q.get(id)
	if err == nil && !slices.Contains(want, r.Status) {
		err = fmt.Errorf("%w: %q is %s, and this applies to %v", ErrWrongStatus, id, r.Status, want)
	}
	return r, err
}
