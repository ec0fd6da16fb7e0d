package idempotency

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/reference/internal/problem"
	"github.com/deadzone/deadzone/reference/store"
)

// A committed row whose status is NULL is a tombstone.
var migrations = []string{`
CREATE TABLE idempotency_keys (
	owner       TEXT NOT NULL,
	key         TEXT NOT NULL,
	fingerprint BYTEA NOT NULL,
	created_at  BIGINT NOT NULL,
	status      INTEGER,
	header      BYTEA,
	body        BYTEA,
	PRIMARY KEY (owner, key)
)`}

// once stores the reply that produce makes under the attempt's key, unless the
// key already has one.
func (l *Layer) once(ctx context.Context, a *attempt, produce func(*store.Tx) (*reply, error)) (*reply, error) {
	var answer *reply
	waiting := true
	err := l.db.Write(ctx, func(tx *store.Tx) error {
		// The primary key picks one winner. The others wait here until it has
		// committed or rolled back.
		claimed, err := tx.Exec(ctx, `INSERT INTO idempotency_keys (owner, key, fingerprint, created_at)
			VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, a.user, a.key, a.fingerprint, time.Now().UnixMilli())
		if err != nil {
			return err
		}
		waiting = false
		if claimed == 0 {
			answer, err = loadReply(ctx, tx, a)
			return err
		}
		if answer, err = produce(tx); err != nil {
			return err
		}
		return saveReply(ctx, tx, a, answer)
	})
	if waiting && errors.Is(err, context.DeadlineExceeded) {
		return nil, problem.New(http.StatusConflict, "in-flight", "An earlier attempt may still be running. Send this one again unchanged.")
	}
	return answer, err
}

func saveReply(ctx context.Context, tx *store.Tx, a *attempt, r *reply) error {
	header, err := json.Marshal(r.replayableHeader())
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE idempotency_keys SET status = $3, header = $4, body = $5 WHERE owner = $1 AND key = $2`,
		a.user, a.key, r.status, header, r.body)
	return err
}

func loadReply(ctx context.Context, tx *store.Tx, a *attempt) (*reply, error) {
	var r reply
	var fingerprint, header []byte
	err := tx.QueryRow(ctx, `SELECT fingerprint, COALESCE(status, 0), header, body FROM idempotency_keys WHERE owner = $1 AND key = $2`,
		a.user, a.key).Scan(&fingerprint, &r.status, &header, &r.body)
	switch {
	case err != nil:
		return nil, err
	case !bytes.Equal(fingerprint, a.fingerprint):
		return nil, problem.New(http.StatusUnprocessableEntity, "key-reused", "This key was used for a different request. A changed write needs a new key.")
	case r.status == 0:
		return nil, problem.New(http.StatusGone, "key-expired", "This request was answered long ago, and the reply is no longer kept. It was not run again.")
	}
	if err := json.Unmarshal(header, &r.header); err != nil {
		return nil, err
	}
	r.header.Set(ReplayedHeader, "true")
	return &r, nil
}

const prunePage = 1000

// Prune drops the replies of keys first used before the given time, and says
// how many. Each key stays as a tombstone, so a retry that comes later still is
// refused with a 410 and not applied again. Nothing is pruned unless this is
// called. It works in short transactions, beside live traffic.
func (l *Layer) Prune(ctx context.Context, before time.Time) (int64, error) {
	var total int64
	var owner, key string
	for {
		var lastOwner, lastKey string
		err := l.db.QueryRow(ctx, `SELECT owner, key FROM (
				SELECT owner, key FROM idempotency_keys WHERE (owner, key) > ($1, $2) ORDER BY owner, key LIMIT $3
			) AS page ORDER BY owner DESC, key DESC LIMIT 1`, owner, key, prunePage).Scan(&lastOwner, &lastKey)
		if errors.Is(err, sql.ErrNoRows) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		var pruned int64
		err = l.db.Write(ctx, func(tx *store.Tx) (err error) {
			pruned, err = tx.Exec(ctx, `UPDATE idempotency_keys SET status = NULL, header = NULL, body = NULL
				WHERE (owner, key) > ($1, $2) AND (owner, key) <= ($3, $4) AND created_at < $5 AND status IS NOT NULL`,
				owner, key, lastOwner, lastKey, before.UnixMilli())
			return err
		})
		if err != nil {
			return total, err
		}
		total += pruned
		owner, key = lastOwner, lastKey
	}
}
