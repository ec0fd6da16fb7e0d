package server

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/deadzone/deadzone/reference/store"
)

// NotificationState is what is known of the provider having heard of a write.
// The write is saved whatever it is.
type NotificationState string

// The states of a notification.
const (
	Disabled  NotificationState = "disabled"  // no provider was configured
	Pending   NotificationState = "pending"   // queued, or being sent
	Delivered NotificationState = "delivered" // the provider accepted it
	Failed    NotificationState = "failed"    // the provider certainly did not
	Unknown   NotificationState = "unknown"   // the provider may have
)

// untilSent is the pending_until of a notification that waits in the queue.
const untilSent int64 = math.MaxInt64

// shown is the state to report for a stored one. A notification is stored as
// unknown before it is sent and shown as pending while the send may still be
// running, so after a crash the truth appears with nobody to write it.
func (stored NotificationState) shown(pendingUntil int64, now time.Time) NotificationState {
	if now.UnixMilli() < pendingUntil {
		return Pending
	}
	return stored
}

// Notification is an operator's view of one write's notification.
type Notification struct {
	// ID is the write's id, and the Idempotency-Key that the provider gets.
	ID       string            `json:"id"`
	Entity   string            `json:"entity"`
	Version  int64             `json:"version"`
	SavedAt  time.Time         `json:"savedAt"`
	State    NotificationState `json:"state"`
	Attempts int               `json:"attempts"`
	// Detail says how the latest attempt ended, or what an operator decided.
	Detail string `json:"detail"`
}

func (s *Server) queueNotification(ctx context.Context, tx *store.Tx, seq int64) error {
	state, pendingUntil, dueAt := Disabled, int64(0), sql.NullInt64{}
	if s.notifier != nil {
		state, pendingUntil, dueAt.Valid = Pending, untilSent, true
		tx.OnCommit(s.notifier.wake)
	}
	_, err := tx.Exec(ctx, `INSERT INTO notifications (seq, state, pending_until, due_at) VALUES ($1, $2, $3, $4)`,
		seq, string(state), pendingUntil, dueAt)
	return err
}

// Notifications yields every user's notifications in one state, oldest first,
// or all of them if state is empty.
func (s *Server) Notifications(ctx context.Context, state NotificationState) iter.Seq2[Notification, error] {
	now := time.Now()
	scan := func(row scanner) (n Notification, err error) {
		var savedAt, pendingUntil int64
		err = row.Scan(&n.ID, &n.Entity, &n.Version, &savedAt, &n.State, &pendingUntil, &n.Attempts, &n.Detail)
		n.SavedAt, n.State = fromMillis(savedAt), n.State.shown(pendingUntil, now)
		return n, err
	}
	return each(ctx, s.db, scan, `SELECT m.id, m.entity, m.version, m.saved_at, n.state, n.pending_until, n.attempts, n.detail
		FROM notifications n JOIN mutations m ON m.seq = n.seq
		WHERE $1 IN ('', CASE WHEN n.pending_until > $2 THEN 'pending' ELSE n.state END) ORDER BY n.seq`, string(state), now.UnixMilli())
}

// ResolveNotification records an operator's decision on a notification that is
// unknown, failed or disabled. Delivered and Failed record what the operator
// found out. Pending has it sent again, under the same key, by any server that
// has a provider.
func (s *Server) ResolveNotification(ctx context.Context, id string, decision NotificationState) error {
	if decision != Delivered && decision != Failed && decision != Pending {
		return fmt.Errorf("a notification cannot be resolved as %q, only as delivered, failed or pending", decision)
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		var seq, pendingUntil int64
		var state NotificationState
		err := tx.QueryRow(ctx, `SELECT n.seq, n.state, n.pending_until FROM notifications n JOIN mutations m ON m.seq = n.seq
			WHERE m.id = $1`+s.db.Dialect("", " FOR UPDATE OF n"), id).Scan(&seq, &state, &pendingUntil)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("no notification has the id %q", id)
		} else if err != nil {
			return err
		}
		if state = state.shown(pendingUntil, time.Now()); state == Pending || state == Delivered {
			return fmt.Errorf("notification %s is %s, so there is nothing to resolve", id, state)
		}
		if decision != Pending {
			_, err = tx.Exec(ctx, `UPDATE notifications SET state = $2, due_at = NULL, detail = 'resolved by an operator' WHERE seq = $1`, seq, string(decision))
			return err
		}
		// The stored state stays: a resend that fails does not clear an earlier doubt.
		_, err = tx.Exec(ctx, `UPDATE notifications SET pending_until = $2, due_at = 0, detail = 'queued by an operator' WHERE seq = $1`, seq, untilSent)
		if s.notifier != nil {
			tx.OnCommit(s.notifier.wake)
		}
		return err
	})
}
