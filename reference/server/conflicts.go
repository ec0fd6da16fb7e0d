package server

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/internal/problem"
)

// conflict shows both sides of a write that was not applied.
type conflict struct {
	ID      string           `json:"id"`
	Entity  string           `json:"entity"`
	Version int64            `json:"version"`
	Fields  []contestedField `json:"fields"`
	// PromotedVersion is the version that the write became, if it was promoted.
	PromotedVersion int64 `json:"promotedVersion,omitempty"`
}

type contestedField struct {
	Field  string `json:"field"`
	Server side   `json:"server"`
	Yours  side   `json:"yours"`
}

type side struct {
	Value json.RawMessage `json:"value"`
	By    string          `json:"by"`
	At    time.Time       `json:"at"`
}

// keepConflict stores the losing write whole, and returns the 409 that reports it.
func keepConflict(ctx context.Context, write *idempotency.Write, m *mutation, version int64, found []contradiction) error {
	now := time.Now().UnixMilli()
	c := conflict{ID: deriveID("conflict", write.User, write.Key), Entity: m.entity, Version: version}
	authors := map[int64]side{}
	for _, contested := range found {
		server, known := authors[contested.server.version]
		if !known {
			var at int64
			err := write.Tx.QueryRow(ctx, `SELECT owner, saved_at FROM mutations WHERE entity = $1 AND version = $2`,
				m.entity, contested.server.version).Scan(&server.By, &at)
			if err != nil {
				return err
			}
			server.At = fromMillis(at)
			authors[contested.server.version] = server
		}
		server.Value = json.RawMessage(contested.server.value)
		c.Fields = append(c.Fields, contestedField{contested.field, server, side{json.RawMessage(contested.yours), write.User, fromMillis(now)}})
	}
	document, err := json.Marshal(c)
	if err != nil {
		return err
	}
	_, err = write.Tx.Exec(ctx, `INSERT INTO conflicts (id, owner, created_at, entity, record_id, document, request)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`, c.ID, write.User, now, m.entity, m.recordID(write.User, write.Key), string(document), write.Body)
	if err != nil {
		return err
	}
	write.KeepEffects = true
	refusal := problem.New(http.StatusConflict, "conflict", "The write contradicts a newer one. The server's values stand until it is promoted.")
	refusal.Conflict = c
	return refusal
}

// promote applies a conflict's losing write with no version check. It does so
// once, however many keys ask.
func (s *Server) promote(w http.ResponseWriter, r *http.Request, write *idempotency.Write) error {
	ctx := r.Context()
	conflictID, err := pathName(r, "id")
	if err != nil {
		return err
	}
	var id, name string
	var request []byte
	err = write.Tx.QueryRow(ctx, `SELECT record_id, entity, request FROM conflicts WHERE id = $1 AND owner = $2`,
		conflictID, write.User).Scan(&id, &name, &request)
	if errors.Is(err, sql.ErrNoRows) {
		return notFound()
	} else if err != nil {
		return err
	}
	m, err := parseMutation(request, name)
	if err != nil {
		return err
	}
	m.base = nil
	entity, err := lockEntity(ctx, write.Tx, m)
	if err != nil {
		return err
	}
	reply, err := findSaved(ctx, write, id, m)
	if err == nil && reply == nil {
		reply, err = s.apply(ctx, write, id, m, entity)
	}
	if err != nil {
		return err
	}
	if _, err := write.Tx.Exec(ctx, `UPDATE conflicts SET promoted = $2 WHERE id = $1`, conflictID, reply.Version); err != nil {
		return err
	}
	reply.send(w, id)
	return nil
}

const selectConflicts = `SELECT document, promoted FROM conflicts WHERE owner = $1`

func scanConflict(row scanner) (c conflict, err error) {
	var document []byte
	if err := row.Scan(&document, &c.PromotedVersion); err != nil {
		return c, err
	}
	err = json.Unmarshal(document, &c)
	return c, err
}

func (s *Server) listConflicts(w http.ResponseWriter, r *http.Request, user string) error {
	return sendList(s, w, r, each(r.Context(), s.db, scanConflict, selectConflicts+` ORDER BY created_at, id`, user))
}

func (s *Server) getConflict(w http.ResponseWriter, r *http.Request, user string) error {
	return sendOne(s, w, r, "id", scanConflict, selectConflicts+` AND id = $2`, user)
}
