// Package server is the reference server: it applies each write once, merges
// edits field by field, keeps both sides of a contradiction, and tells a
// provider about each applied write without confusing saved with notified.
//
// All its state is in the database, so any number of servers may share one.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/idempotency"
	"github.com/deadzone/deadzone/reference/store"
)

// Config configures a [Server]. DB and Authenticate are required.
type Config struct {
	// DB is an SQLite path or a postgres:// DSN.
	DB string
	// Authenticate names the user who sent a request. An error or an empty name
	// is a 401. See [BearerTokens].
	Authenticate func(*http.Request) (user string, err error)
	// MaxBody is the largest request body in bytes. Default 16 MiB.
	MaxBody int64
	// WriteTimeout bounds a write from its last byte to its commit. Default 30 s.
	WriteTimeout time.Duration

	// NotifyURL is where each applied write is posted. Default: disabled.
	NotifyURL string
	// NotifyTimeout is how long the provider has to answer. Default 5 s.
	NotifyTimeout time.Duration
	// NotifyResends is how often a notification whose outcome is unknown is sent
	// again unasked. Set it only if the provider drops repeats of an
	// Idempotency-Key. Default 0.
	NotifyResends int
	// NotifyTransport reaches the provider. Default: a new connection for each
	// notification, so that a stale one cannot leave an outcome unknown.
	NotifyTransport http.RoundTripper

	// Log receives failures. Default slog.Default().
	Log *slog.Logger
	// AccessLog receives a line for each request. Default: none.
	AccessLog *slog.Logger
}

// Server is an [http.Handler] for the reference wire.
type Server struct {
	config   Config
	db       *store.DB
	keys     *idempotency.Layer
	notifier *notifier // nil when notifications are disabled
	handler  http.Handler
	// listing holds a token for each list that is being sent. A list keeps its
	// connection for as long as its reader takes, so some are left for other reads.
	listing chan struct{}
}

// Open opens the database, brings its schema up to date and starts sending the
// notifications that are due. The context bounds only the opening.
func Open(ctx context.Context, config Config) (*Server, error) {
	if config.Authenticate == nil {
		return nil, errors.New("server: Config.Authenticate is required")
	}
	config.Log = cmp.Or(config.Log, slog.Default())
	to, err := newProvider(config)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, config.DB)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, db: db, listing: make(chan struct{}, store.MaxReaders-2)}
	s.keys, err = idempotency.New(ctx, db, idempotency.Config{
		User: config.Authenticate, MaxBody: config.MaxBody, Timeout: config.WriteTimeout, Log: config.Log,
	})
	if err == nil {
		err = db.Migrate(ctx, "server", migrations(db)...)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if to != nil {
		s.notifier = startNotifier(db, to, config)
	}
	s.handler = s.routes()
	if config.AccessLog != nil {
		s.handler = logAccess(config.AccessLog, s.handler)
	}
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// PruneKeys is [idempotency.Layer.Prune] for the server's keys.
func (s *Server) PruneKeys(ctx context.Context, before time.Time) (int64, error) {
	return s.keys.Prune(ctx, before)
}

// Close waits for the notifications that are being sent, at most NotifyTimeout,
// and closes the database. The rest stay pending for the next server.
func (s *Server) Close() error {
	if s.notifier != nil {
		s.notifier.stop()
	}
	return s.db.Close()
}
