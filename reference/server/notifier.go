package server

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"time"

	"github.com/deadzone/deadzone/reference/store"
)

const (
	maxSends = 16
	// pollInterval bounds the wait for work that another process queued.
	pollInterval = 500 * time.Millisecond
	// recordGrace is the time allowed, around a send, to commit its claim and its outcome.
	recordGrace = 500 * time.Millisecond
	// storeTimeout keeps a database that does not answer from holding up Close.
	storeTimeout = 30 * time.Second
)

// notifier sends the notifications that are due, each from one replica only.
type notifier struct {
	db       *store.DB
	provider *provider
	resends  int
	log      *slog.Logger

	woken   chan struct{}
	sending chan struct{} // a token for each send under way
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// claim is one replica's right to send a notification once.
type claim struct {
	seq      int64
	attempt  int
	previous NotificationState
	message  message
}

func startNotifier(db *store.DB, to *provider, config Config) *notifier {
	ctx, cancel := context.WithCancel(context.Background())
	n := &notifier{
		db: db, provider: to, resends: config.NotifyResends, log: config.Log,
		woken: make(chan struct{}, 1), sending: make(chan struct{}, maxSends), cancel: cancel,
	}
	n.running.Go(func() { n.dispatch(ctx) })
	return n
}

func (n *notifier) wake() {
	select {
	case n.woken <- struct{}{}:
	default:
	}
}

func (n *notifier) stop() {
	n.cancel()
	n.running.Wait()
}

func (n *notifier) dispatch(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for ctx.Err() == nil {
		claims, err := n.claimDue(maxSends - len(n.sending))
		if err != nil {
			n.log.Error("cannot claim notifications", "error", err)
		}
		for _, c := range claims {
			n.sending <- struct{}{}
			n.running.Go(func() {
				n.send(c)
				<-n.sending
				n.wake()
			})
		}
		select {
		case <-n.woken:
		case <-poll.C:
		case <-ctx.Done():
		}
	}
}

// claimDue commits "unknown" for each notification that it returns. Stopping
// does not cancel it: a claim that committed unheard would never be sent.
func (n *notifier) claimDue(limit int) ([]claim, error) {
	if limit == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	var claims []claim
	err := n.db.Write(ctx, func(tx *store.Tx) (err error) {
		if claims, err = n.lockDue(ctx, tx, limit); err != nil {
			return err
		}
		deadline := time.Now().Add(n.provider.timeout + recordGrace)
		for _, c := range claims {
			pause := n.provider.timeout * time.Duration(c.attempt)
			resendAt := sql.NullInt64{Int64: deadline.Add(pause).UnixMilli(), Valid: c.attempt <= n.resends}
			_, err := tx.Exec(ctx, `UPDATE notifications SET state = 'unknown', pending_until = $2, due_at = $3, attempts = $4,
				detail = 'sending began, and no outcome was recorded' WHERE seq = $1`, c.seq, deadline.UnixMilli(), resendAt, c.attempt)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return claims, nil
}

func (n *notifier) lockDue(ctx context.Context, tx *store.Tx, limit int) ([]claim, error) {
	// What is queued is due at 0. Later times are resends, which a server that
	// does not trust its provider with them must leave alone.
	var dueBy int64
	if n.resends > 0 {
		dueBy = time.Now().UnixMilli()
	}
	rows, err := tx.Query(ctx, `SELECT n.seq, n.attempts + 1, n.state, m.id, m.owner, m.entity, m.version, m.type, m.payload, m.saved_at
		FROM notifications n JOIN mutations m ON m.seq = n.seq WHERE n.due_at <= $1
		ORDER BY n.due_at, n.seq LIMIT $2`+n.db.Dialect("", " FOR UPDATE OF n SKIP LOCKED"), dueBy, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var claims []claim
	for rows.Next() {
		var c claim
		var savedAt int64
		m := &c.message
		if err := rows.Scan(&c.seq, &c.attempt, &c.previous, &m.ID, &m.User, &m.Entity, &m.Version, &m.Type, (*[]byte)(&m.Payload), &savedAt); err != nil {
			return nil, err
		}
		m.SavedAt = fromMillis(savedAt)
		claims = append(claims, c)
	}
	return claims, rows.Err()
}

func (n *notifier) send(c claim) {
	outcome, detail := n.provider.post(c.message)
	if outcome == Failed && c.previous == Unknown {
		outcome, detail = Unknown, detail+"; an earlier attempt may have arrived"
	}
	if outcome != Delivered {
		n.log.Warn("notification not confirmed", "id", c.message.ID, "state", outcome, "detail", detail)
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	err := n.db.Write(ctx, func(tx *store.Tx) error {
		// An outcome that comes very late yields to whatever was decided since.
		_, err := tx.Exec(ctx, `UPDATE notifications SET state = $2, detail = $3, pending_until = 0,
			due_at = CASE WHEN $2 = 'unknown' THEN due_at END
			WHERE seq = $1 AND attempts = $4 AND state = 'unknown' AND pending_until <> $5`,
			c.seq, string(outcome), detail, c.attempt, untilSent)
		return err
	})
	if err != nil {
		n.log.Error("cannot record a notification's outcome, so it stays unknown", "id", c.message.ID, "outcome", outcome, "error", err)
	}
}
