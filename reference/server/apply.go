package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/internal/problem"
	"github.com/deadzone/deadzone/reference/store"
)

// saved is the reply to an applied write. It says nothing of the notification,
// which has not been tried yet. The receipt is random, so that it cannot be
// worked out from the id in the Location.
type saved struct {
	Receipt string    `json:"receipt"`
	Entity  string    `json:"entity"`
	Version int64     `json:"version"`
	SavedAt time.Time `json:"savedAt"`
}

func (reply saved) send(w http.ResponseWriter, id string) {
	w.Header().Set("Location", "/v1/mutations/"+id)
	sendJSON(w, http.StatusCreated, reply)
}

// mutate runs only for a key that is new, so a retry never meets the version
// check, where it would conflict with its own first attempt.
func (s *Server) mutate(w http.ResponseWriter, r *http.Request, write *idempotency.Write) error {
	ctx := r.Context()
	m, err := parseMutation(write.Body, r.PathValue("entity"))
	if err != nil {
		return err
	}
	entity, err := lockEntity(ctx, write.Tx, m)
	if err != nil {
		return err
	}
	id := m.recordID(write.User, write.Key)
	if m.creates() {
		if found, err := replayRecord(ctx, w, write, id, m); found || err != nil {
			return err
		}
	}
	if found := contradictions(entity, m); len(found) > 0 {
		return keepConflict(ctx, write, m, entity.version, found)
	}
	return s.apply(ctx, w, write, id, m, entity)
}

// lockEntity makes writes to one entity take turns until they commit, which
// makes the version check and the write one compare-and-swap.
func lockEntity(ctx context.Context, tx *store.Tx, m *mutation) (entityState, error) {
	var entity entityState
	err := tx.QueryRow(ctx, `INSERT INTO entities (entity) VALUES ($1)
		ON CONFLICT (entity) DO UPDATE SET version = entities.version
		RETURNING version, deleted_version`, m.entity).Scan(&entity.version, &entity.deletedVersion)
	if err != nil || m.base == nil || *m.base >= entity.version {
		return entity, err
	}
	rows, err := tx.Query(ctx, `SELECT name, value, version FROM fields WHERE entity = $1 AND version > $2`, m.entity, *m.base)
	if err != nil {
		return entity, err
	}
	defer rows.Close()
	entity.fields = map[string]fieldState{}
	for rows.Next() {
		var name string
		var field fieldState
		if err := rows.Scan(&name, &field.value, &field.version); err != nil {
			return entity, err
		}
		entity.fields[name] = field
	}
	return entity, rows.Err()
}

// replayRecord answers for a write that may have been applied under another
// key: a create, or a promotion. The entity must be locked.
func replayRecord(ctx context.Context, w http.ResponseWriter, write *idempotency.Write, id string, m *mutation) (found bool, err error) {
	reply := saved{Entity: m.entity}
	var owner string
	var content []byte
	var savedAt int64
	err = write.Tx.QueryRow(ctx, `SELECT owner, content, receipt, version, saved_at FROM mutations WHERE id = $1`, id).
		Scan(&owner, &content, &reply.Receipt, &reply.Version, &savedAt)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return false, nil
	case err != nil:
		return false, err
	case owner != write.User || !bytes.Equal(content, m.content):
		return true, problem.New(http.StatusUnprocessableEntity, "already-created", "This entity was created with other content, or by another user.")
	}
	reply.SavedAt = fromMillis(savedAt)
	w.Header().Set(idempotency.ReplayedHeader, "true")
	reply.send(w, id)
	return true, nil
}

// apply saves the write as the locked entity's next version. An edit restores
// an entity that was deleted.
func (s *Server) apply(ctx context.Context, w http.ResponseWriter, write *idempotency.Write, id string, m *mutation, entity entityState) error {
	tx, now := write.Tx, time.Now().UnixMilli()
	reply := saved{Receipt: rand.Text(), Entity: m.entity, Version: entity.version + 1, SavedAt: fromMillis(now)}

	var deletedVersion int64
	if m.deletes() {
		deletedVersion = reply.Version
	}
	_, err := tx.Exec(ctx, `UPDATE entities SET version = $2, deleted_version = $3, updated_by = $4, updated_at = $5 WHERE entity = $1`,
		m.entity, reply.Version, deletedVersion, write.User, now)
	if err != nil {
		return err
	}
	if err := s.saveFields(ctx, tx, m, reply.Version); err != nil {
		return err
	}
	var seq int64
	err = tx.QueryRow(ctx, `INSERT INTO mutations (id, owner, entity, version, type, receipt, saved_at, content, payload)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING seq`,
		id, write.User, m.entity, reply.Version, m.kind, reply.Receipt, now, m.content, string(m.payload)).Scan(&seq)
	if err != nil {
		return err
	}
	if err := s.queueNotification(ctx, tx, seq); err != nil {
		return err
	}
	reply.send(w, id)
	return nil
}

// saveFields leaves a field's version alone if its value is the same, so that a
// form that is saved whole claims only the fields that it changed.
func (s *Server) saveFields(ctx context.Context, tx *store.Tx, m *mutation, version int64) error {
	fields, err := json.Marshal(m.fields)
	if err != nil {
		return err
	}
	// SQLite needs the WHERE to tell ON CONFLICT from a join's ON.
	_, err = tx.Exec(ctx, `INSERT INTO fields (entity, name, version, value)
		SELECT $1, key, $2, value FROM `+s.db.Dialect("json_each", "json_each_text")+`($3) WHERE true
		ON CONFLICT (entity, name) DO UPDATE SET version = excluded.version, value = excluded.value
		WHERE fields.value <> excluded.value`, m.entity, version, string(fields))
	return err
}
