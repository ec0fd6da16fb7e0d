//go:build bench

package server

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/store"
)

// Bare is the benchmarks' baseline: the same handler in a transaction that is
// just as durable, with no idempotency layer.
func (s *Server) Bare(w http.ResponseWriter, r *http.Request) {
	user, _ := s.config.Authenticate(r)
	body, _ := io.ReadAll(r.Body)
	held := httptest.NewRecorder()
	// As in the layer, statements are not tied to the client's connection.
	r = r.WithContext(context.WithoutCancel(r.Context()))
	err := s.db.Write(r.Context(), func(tx *store.Tx) error {
		return s.mutate(held, r, &idempotency.Write{Tx: tx, User: user, Key: r.Header.Get("Idempotency-Key"), Body: body})
	})
	if err != nil {
		s.sendError(w, r, err)
		return
	}
	maps.Copy(w.Header(), held.Header())
	w.WriteHeader(held.Code)
	_, _ = held.Body.WriteTo(w)
}

// Store lets a benchmark fill the table of keys in bulk.
func (s *Server) Store() *store.DB { return s.db }
