package outbox

import (
	"database/sql"
	"fmt"
)

// queue is one user's writes, inside a transaction. It keeps the ready flag
// true: a write is ready when it is the oldest unsent one of its entity and all
// that it depends on is sent. Only a ready write can be in flight.
type queue struct {
	*database
	cfg  *Config
	user string
}

func (q queue) records(where string, args ...any) ([]Record, error) {
	return collect(q.database, scanRecord, selectRecords+where, args...)
}

func (q queue) get(id string) (Record, error) {
	found, err := q.records(`WHERE user = ? AND id = ?`, q.user, id)
	if err != nil {
		return Record{}, err
	}
	if len(found) == 0 {
		return Record{}, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	return found[0], nil
}

func (q queue) checkRoom(extra int) error {
	var used int
	if err := q.scan(`SELECT bytes FROM totals`, nil, &used); err != nil {
		return err
	}
	if extra > 0 && used+extra > q.cfg.MaxBytes {
		return fmt.Errorf("%w: %d of %d bytes are in use, and the write needs %d", ErrFull, used, q.cfg.MaxBytes, extra)
	}
	return nil
}

func (q queue) insert(r Record, after []string) error {
	var parents []int64
	for _, id := range after {
		parent, err := q.get(id)
		if err != nil {
			return fmt.Errorf("%w, named in After", err)
		}
		if parent.Status != StatusSent {
			parents = append(parents, parent.seq)
		}
	}
	err := q.scan(`INSERT INTO writes (user, id, entity, type, payload, entity_version, meta, created_at, digest)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq`,
		[]any{q.user, r.ID, r.Entity, r.Type, []byte(r.Payload), r.EntityVersion, r.Meta, r.CreatedAt.UnixMilli(), r.checksum()}, &r.seq)
	if err != nil {
		return err
	}
	for _, parent := range parents {
		if err := q.exec(`INSERT OR IGNORE INTO dependencies VALUES (?, ?)`, r.seq, parent); err != nil {
			return err
		}
	}
	return q.advance(r.Entity)
}

// remove drops an unsent write. What depended on it is the user's to decide.
func (q queue) remove(r Record) error {
	err := q.exec(`UPDATE writes SET status = 'failed', last_error = 'a write that this one depends on was withdrawn'
		WHERE seq IN (SELECT child FROM dependencies WHERE parent = ?)`, r.seq)
	if err != nil {
		return err
	}
	if err := q.exec(`DELETE FROM dependencies WHERE child = ?`, r.seq); err != nil {
		return err
	}
	if err := q.exec(`DELETE FROM writes WHERE seq = ?`, r.seq); err != nil {
		return err
	}
	return q.release(r)
}

// release lets go of the writes that waited for r, which is sent or removed.
func (q queue) release(r Record) error {
	entities, err := collect(q.database, func(rows *sql.Rows) (entity string, err error) {
		err = rows.Scan(&entity)
		return entity, err
	}, `SELECT entity FROM dependencies JOIN writes ON seq = child WHERE parent = ?`, r.seq)
	if err == nil && len(entities) > 0 {
		err = q.exec(`DELETE FROM dependencies WHERE parent = ?`, r.seq)
	}
	if err != nil {
		return err
	}
	for _, entity := range append(entities, r.Entity) {
		if err := q.advance(entity); err != nil {
			return err
		}
	}
	return nil
}

// advance makes an entity's oldest unsent write ready, unless it has to wait.
func (q queue) advance(entity string) error {
	return q.exec(`UPDATE writes SET ready = 1
		WHERE seq = (SELECT min(seq) FROM writes INDEXED BY lanes WHERE user = ? AND entity = ? AND status != 'sent')
		AND NOT ready AND NOT EXISTS (SELECT 1 FROM dependencies WHERE child = seq)`, q.user, entity)
}
