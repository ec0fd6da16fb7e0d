// Package idempotency is net/http middleware that makes a write safe to retry.
//
// The handler runs inside the transaction that claims the request's
// Idempotency-Key and stores its reply. Key, effect and reply commit together
// or not at all, so there is no "in progress" state for a crash to leave
// behind, and the reply leaves only once all three are on disk.
//
// A key belongs to a user and is bound to the method, URL and content that it
// first came with. What the handler answers decides what is kept:
//
//	2xx, 3xx                      the effect and the reply
//	401, 408, 425, 429, 5xx       nothing: a retry runs the handler again
//	any other 4xx                 the reply alone, unless [Write.KeepEffects] is set
package idempotency

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/internal/problem"
	"github.com/deadzone/deadzone/reference/store"
)

// ReplayedHeader is "true" on a reply that an earlier attempt produced.
const ReplayedHeader = "Idempotent-Replayed"

// Defaults for [Config].
const (
	DefaultMaxBody = 16 << 20
	DefaultTimeout = 30 * time.Second
)

// Config configures a [Layer].
type Config struct {
	// User names who sent a request, and is required. The name must outlast the
	// token, or a retry after a refresh would apply again. An error or an empty
	// name is a 401.
	User func(*http.Request) (string, error)
	// MaxBody is the largest request body in bytes, before and after
	// decompression. Default 16 MiB.
	MaxBody int64
	// Timeout bounds a write from its last byte to its commit, any wait for a
	// duplicate included. Default 30 s.
	Timeout time.Duration
	// Log receives the causes of 503s. Default slog.Default().
	Log *slog.Logger
}

// Layer remembers keys in one database. All handlers that it wraps share them.
type Layer struct {
	db     *store.DB
	config Config
}

// New creates or migrates the table of keys in db.
func New(ctx context.Context, db *store.DB, config Config) (*Layer, error) {
	if config.User == nil {
		return nil, errors.New("idempotency: Config.User is required")
	}
	if config.MaxBody < 0 || config.Timeout < 0 {
		return nil, errors.New("idempotency: MaxBody and Timeout cannot be negative")
	}
	config.MaxBody = cmp.Or(config.MaxBody, DefaultMaxBody)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Log = cmp.Or(config.Log, slog.Default())
	if err := db.Migrate(ctx, "idempotency", migrations...); err != nil {
		return nil, err
	}
	return &Layer{db: db, config: config}, nil
}

// Write is what a wrapped handler knows of the write that it is applying.
type Write struct {
	// Tx commits with the key. Whatever the handler does elsewhere can happen
	// twice, or without the write; record it here and let a worker do it.
	Tx   *store.Tx
	User string
	Key  string
	// Body is the whole request body, decompressed. The request's Body reads the same.
	Body []byte
	// KeepEffects, once the handler sets it, commits Tx even with a final 4xx,
	// for a refusal that must be recorded.
	KeepEffects bool
}

type writeKey struct{}

// From returns the write of a request that came through [Layer.Wrap], or nil.
func From(ctx context.Context) *Write {
	write, _ := ctx.Value(writeKey{}).(*Write)
	return write
}

// Wrap requires a key of every request, except those whose method is safe,
// which go straight to next. The handler finds its transaction with [From]. Its
// context ends at Config.Timeout, but not when the client hangs up. Its reply
// is buffered, so it cannot flush or hijack.
func (l *Layer) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
			next.ServeHTTP(w, r)
			return
		}
		a, refusal := l.readAttempt(w, r)
		if refusal != nil {
			refusal.Send(w)
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), l.config.Timeout)
		defer cancel()

		answer, err := l.settle(ctx, a, next)
		if refusal, ok := errors.AsType[*problem.Problem](err); ok {
			refusal.Send(w)
		} else if err != nil {
			l.config.Log.ErrorContext(ctx, "write not known to be saved", "method", r.Method, "route", r.Pattern, "error", err)
			problem.Unavailable().Send(w)
		} else {
			answer.send(w)
		}
	})
}

var errUndo = errors.New("the handler's reply undoes its effects")

// settle returns the one reply that belongs to the attempt's key, running the
// handler if the key has none yet.
func (l *Layer) settle(ctx context.Context, a *attempt, next http.Handler) (*reply, error) {
	var own *reply
	answer, err := l.once(ctx, a, func(tx *store.Tx) (*reply, error) {
		write := &Write{Tx: tx, User: a.user, Key: a.key, Body: a.body}
		own = record(next, a.forHandler(context.WithValue(ctx, writeKey{}, write)))
		if own.passing() || own.status >= 400 && !write.KeepEffects {
			return nil, errUndo
		}
		return own, nil
	})
	switch {
	case !errors.Is(err, errUndo):
		return answer, err
	case own.passing():
		return own, nil
	}
	// A rejection is stored too, or a late copy of the request could apply after
	// the client was told that it had not. If a duplicate has taken the key since
	// the rollback, its reply stands for both.
	return l.once(ctx, a, func(*store.Tx) (*reply, error) { return own, nil })
}
