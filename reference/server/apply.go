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

	replayed bool
}

func (reply *saved) send(w http.ResponseWriter, id string) {
	if reply.replayed {
		w.Header().Set(idempotency.ReplayedHeader, "true")
	}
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
		if earlier, err := findSaved(ctx, write, id, m); err != nil {
			return err
		} else if earlier != nil {
			earlier.send(w, id)
			return nil
		}
	}
	if found := contradictions(entity, m); len(found) > 0 {
		return keepConflict(ctx, write, m, entity.version, found)
	}
	reply, err := s.apply(ctx, write, id, m, entity)
	if err == nil {
		reply.send(w, id)
	}
	return err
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

// findSaved returns the reply to a create or a promotion that was applied under
// another key, or nil if it was not. The entity must be locked.
func findSaved(ctx context.Context, write *idempotency.Write, id string, m *mutation) (*saved, error) {
	reply := &saved{Entity: m.entity, replayed: true}
	var owner string
	var content []byte
	var savedAt int64
	err := write.Tx.QueryRow(ctx, `SELECT owner, content, receipt, version, saved_at FROM mutations WHERE id = $1`, id).
		Scan(&owner, &content, &reply.Receipt, &reply.Version, &savedAt)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	case owner != write.User || !bytes.Equal(content, m.content):
		return nil, problem.New(http.StatusUnprocessableEntity, "already-created", "This entity was created with other content, or by another user.")
	}
	reply.SavedAt = fromMillis(savedAt)
	return reply, nil
}

// apply saves the write as the locked entity's next version. An edit restores
// an entity that was deleted.
func (s *Server) apply(ctx context.Context, write *idempotency.Write, id string, m *mutation, entity entityState) (*saved, error) {
	tx, now := write.Tx, time.Now().UnixMilli()
	reply := &saved{Receipt: rand.Text(), Entity: m.entity, Version: entity.version + 1, SavedAt: fromMillis(now)}

	var deletedVersion int64
	if m.deletes() {
		deletedVersion = reply.Version
	}
	_, err := tx.Exec(ctx, `UPDATE entities SET version = $2, deleted_version = $3, updated_by = $4, updated_at = $5 WHERE entity = $1`,
		m.entity, reply.Version, deletedVersion, write.User, now)
	if err != nil {
		return nil, err
	}
	if err := s.saveFields(ctx, tx, m, reply.Version); err != nil {
		return nil, err
	}
	var seq int64
	err = tx.QueryRow(ctx, `INSERT INTO mutations (id, owner, entity, version, type, receipt, saved_at, content, payload)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING seq`,
		id, write.User, m.entity, reply.Version, m.kind, reply.Receipt, now, m.content, string(m.payload)).Scan(&seq)
	if err != nil {
		return nil, err
	}
	return reply, s.queueNotification(ctx, tx, seq)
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
