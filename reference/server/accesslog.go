package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/idempotency"
)

// logAccess logs the route and never the URL, so a receipt or token stays out
// of the log even when a client puts one there.
func logAccess(log *slog.Logger, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, watched := time.Now(), &statusWatcher{ResponseWriter: w}
		defer func() {
			log.InfoContext(r.Context(), "request", "method", r.Method, "route", r.Pattern,
				"status", cmp.Or(watched.status, http.StatusOK),
				"replayed", w.Header().Get(idempotency.ReplayedHeader) != "", "took", time.Since(began))
		}()
		next.ServeHTTP(watched, r)
	})
}

type statusWatcher struct {
	http.ResponseWriter
	status int
}

func (w *statusWatcher) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}
