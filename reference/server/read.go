package server

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/store"
)

// record is an applied write, as its user sees it.
type record struct {
	ID      string          `json:"id"`
	Type    string          `json:"type"`
	Payload json.RawMessage `json:"payload"`
	saved
	Notification NotificationState `json:"notification"`
}

const selectRecords = `SELECT m.id, m.type, m.payload, m.receipt, m.entity, m.version, m.saved_at, n.state, n.pending_until
	FROM mutations m JOIN notifications n ON n.seq = m.seq WHERE m.owner = $1`

// recordScanner takes the time before the query does its snapshot, or a slow
// listing would show a send that has since succeeded as having run out of time.
func recordScanner() func(scanner) (record, error) {
	now := time.Now()
	return func(row scanner) (r record, err error) {
		var savedAt, pendingUntil int64
		err = row.Scan(&r.ID, &r.Type, (*[]byte)(&r.Payload), &r.Receipt, &r.Entity, &r.Version, &savedAt, &r.Notification, &pendingUntil)
		r.SavedAt, r.Notification = fromMillis(savedAt), r.Notification.shown(pendingUntil, now)
		return r, err
	}
}

func (s *Server) listMutations(w http.ResponseWriter, r *http.Request, user string) error {
	query, args := selectRecords+` ORDER BY m.seq`, []any{user}
	if filter := r.URL.Query(); filter.Has("entity") {
		if !storable(filter.Get("entity")) {
			return invalid("entity is not a possible name.")
		}
		query, args = selectRecords+` AND m.entity = $2 ORDER BY m.version`, append(args, filter.Get("entity"))
	}
	return sendList(s, w, r, each(r.Context(), s.db, recordScanner(), query, args...))
}

func (s *Server) getMutation(w http.ResponseWriter, r *http.Request, user string) error {
	return sendOne(s, w, r, "id", recordScanner(), selectRecords+` AND m.id = $2`, user)
}

// entityView is an entity's current state.
type entityView struct {
	Entity    string          `json:"entity"`
	Version   int64           `json:"version"`
	Fields    json.RawMessage `json:"fields"`
	Deleted   bool            `json:"deleted"`
	UpdatedAt time.Time       `json:"updatedAt"`
	UpdatedBy string          `json:"updatedBy"`
}

func (s *Server) selectEntities() string {
	fields := s.db.Dialect(`group_concat(json_quote(name) || ':' || value, ',')`, `string_agg(to_json(name)::text || ':' || value, ',')`)
	return `SELECT entity, version, deleted_version <> 0, updated_at, updated_by,
		(SELECT '{' || COALESCE(` + fields + `, '') || '}' FROM fields WHERE fields.entity = entities.entity) FROM entities`
}

func scanEntity(row scanner) (e entityView, err error) {
	var updatedAt int64
	err = row.Scan(&e.Entity, &e.Version, &e.Deleted, &updatedAt, &e.UpdatedBy, (*[]byte)(&e.Fields))
	e.UpdatedAt = fromMillis(updatedAt)
	return e, err
}

func (s *Server) listEntities(w http.ResponseWriter, r *http.Request, _ string) error {
	return sendList(s, w, r, each(r.Context(), s.db, scanEntity, s.selectEntities()+` ORDER BY entity`))
}

func (s *Server) getEntity(w http.ResponseWriter, r *http.Request, _ string) error {
	return sendOne(s, w, r, "entity", scanEntity, s.selectEntities()+` WHERE entity = $1`)
}

func pathName(r *http.Request, wildcard string) (string, error) {
	name := r.PathValue(wildcard)
	if !storable(name) {
		return "", notFound()
	}
	return name, nil
}

// sendOne answers with the row that query finds, given args and then the value
// of a wildcard in the path.
func sendOne[T any](s *Server, w http.ResponseWriter, r *http.Request, wildcard string, scan func(scanner) (T, error), query string, args ...any) error {
	name, err := pathName(r, wildcard)
	if err != nil {
		return err
	}
	item, err := scan(s.db.QueryRow(r.Context(), query, append(args, name)...))
	if err == nil {
		sendJSON(w, http.StatusOK, item)
	}
	return err
}

// sendList streams a JSON array. A failure after the first item breaks the
// connection, so that part of a list cannot pass for all of it.
func sendList[T any](s *Server, w http.ResponseWriter, r *http.Request, items iter.Seq2[T, error]) error {
	select {
	case s.listing <- struct{}{}:
		defer func() { <-s.listing }()
	case <-r.Context().Done():
		return r.Context().Err()
	}
	w.Header().Set("Content-Type", "application/json")
	encoder, separator := json.NewEncoder(w), "["
	for item, err := range items {
		if err != nil && separator == "[" {
			return err
		} else if err != nil {
			s.logFailure(r, err)
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, separator)
		if encoder.Encode(item) != nil {
			return nil // the client has gone, and the array stays unclosed
		}
		separator = ","
	}
	if separator == "[" {
		_, _ = io.WriteString(w, separator)
	}
	_, _ = io.WriteString(w, "]\n")
	return nil
}

// each yields the rows of a query one at a time. An error is the last item.
func each[T any](ctx context.Context, db *store.DB, scan func(scanner) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := db.Query(ctx, query, args...)
		if err != nil {
			yield(none, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			if item, err := scan(rows); !yield(item, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, err)
		}
	}
}
