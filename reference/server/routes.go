package server

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/internal/problem"
)

func (s *Server) routes() http.Handler {
	const get, post, patch = http.MethodGet, http.MethodPost, http.MethodPatch
	mux := http.NewServeMux()
	mux.Handle("/v1/mutations", methods{get: s.reading(s.listMutations), post: s.writing(s.mutate)})
	mux.Handle("/v1/mutations/{id}", methods{get: s.reading(s.getMutation)})
	mux.Handle("/v1/entities", methods{get: s.reading(s.listEntities)})
	mux.Handle("/v1/entities/{entity}", methods{get: s.reading(s.getEntity), patch: s.writing(s.mutate)})
	mux.Handle("/v1/conflicts", methods{get: s.reading(s.listConflicts)})
	mux.Handle("/v1/conflicts/{id}", methods{get: s.reading(s.getConflict)})
	mux.Handle("/v1/conflicts/{id}/promote", methods{post: s.writing(s.promote)})
	mux.Handle("/healthz", methods{get: http.HandlerFunc(s.health)})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { notFound().Send(w) })
	return mux
}

// methods routes by method, and words a 405 as a problem, which ServeMux does not.
type methods map[string]http.Handler

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if handler, ok := m[method]; ok {
		handler.ServeHTTP(w, r)
		return
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	problem.New(http.StatusMethodNotAllowed, "method-not-allowed", "This route takes "+allowed+".").Send(w)
}

func (s *Server) writing(handle func(http.ResponseWriter, *http.Request, *idempotency.Write) error) http.Handler {
	return s.keys.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.sendError(w, r, handle(w, r, idempotency.From(r.Context())))
	}))
}

func (s *Server) reading(handle func(w http.ResponseWriter, r *http.Request, user string) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := s.config.Authenticate(r)
		if err != nil || user == "" {
			problem.Unauthorized().Send(w)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		err = handle(w, r, user)
		if errors.Is(err, sql.ErrNoRows) {
			err = notFound()
		}
		s.sendError(w, r, err)
	})
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	var version int
	if err := s.db.QueryRow(r.Context(), `SELECT version FROM schema_versions WHERE component = 'server'`).Scan(&version); err != nil {
		s.sendError(w, r, err)
		return
	}
	sendJSON(w, http.StatusOK, map[string]int{"schema": version})
}

// sendError answers with err, if there is one. An error that is not a problem
// is taken to be passing, and its text stays in the log.
func (s *Server) sendError(w http.ResponseWriter, r *http.Request, err error) {
	if refusal, ok := errors.AsType[*problem.Problem](err); ok {
		refusal.Send(w)
	} else if err != nil {
		s.logFailure(r, err)
		problem.Unavailable().Send(w)
	}
}

func (s *Server) logFailure(r *http.Request, err error) {
	if hungUp := errors.Is(r.Context().Err(), context.Canceled); !hungUp {
		s.config.Log.ErrorContext(r.Context(), "request failed", "method", r.Method, "route", r.Pattern, "error", err)
	}
}

func notFound() *problem.Problem {
	return problem.New(http.StatusNotFound, "not-found", "There is nothing at this address for this user.")
}

func sendJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}
