package outbox

import (
	"math"
	"time"
)

// instant is a reading of a drain's monotonic clock, which no change of the wall
// clock can move. Only the lease holder's instants in the store mean anything.
type instant = time.Duration

const never instant = math.MaxInt64

// distrustClock is how much of a Retry-After a new lease holder waits again
// whatever the wall clock says, in case that has jumped ahead.
const distrustClock = 5 * time.Second

// outlook is what a drain needs to know to decide whether it has work.
type outlook struct {
	commits int64
	holder  string
	nextDue instant
}

func (q queue) outlook() (o outlook, err error) {
	err = q.scan(`SELECT commits, ifnull((SELECT holder FROM leases WHERE user = ?1), ''),
		ifnull((SELECT min(due) FROM writes INDEXED BY sendable WHERE user = ?1 AND status = 'pending' AND ready), ?2)
		FROM totals`, []any{q.user, never}, &o.commits, &o.holder, &o.nextDue)
	return o, err
}

// takeOver names a new lease holder. What the last one had in flight is pending
// again, and its backoffs are void; only a server's Retry-After still binds.
func (q queue) takeOver(holder string, now instant) error {
	if err := q.exec(`REPLACE INTO leases VALUES (?, ?)`, q.user, holder); err != nil {
		return err
	}
	return q.exec(`UPDATE writes INDEXED BY lanes SET status = 'pending', (due, earliest) = (
			SELECT at, at FROM (SELECT iif(retry_after = 0, 0, ?2 + min(retry_after,
				max(?4, retry_after - (?3 - failed_at) * 1000000))) AS at))
		WHERE user = ?1 AND status != 'sent' AND (status = 'in-flight' OR status = 'pending' AND due > 0)`,
		q.user, now, q.cfg.Now().UnixMilli(), distrustClock)
}

// hasten cuts short the backoff of writes that failed for want of a network.
func (q queue) hasten(now instant) error {
	return q.exec(`UPDATE writes INDEXED BY sendable SET due = earliest
		WHERE user = ? AND status = 'pending' AND ready AND due > ? AND due > earliest`, q.user, now)
}

// claim marks up to limit due writes as in flight, and returns them.
func (q queue) claim(limit int, now instant) ([]Record, error) {
	due, err := q.records(`INDEXED BY sendable WHERE user = ? AND status = 'pending' AND ready AND due <= ?
		ORDER BY due, seq LIMIT ? + 0`, q.user, now, limit) // a bare parameter would be compiled anew each time
	if err != nil {
		return nil, err
	}
	var claimed []Record
	for _, r := range due {
		if r.damaged() {
			err = q.refuse(r, StatusFailed, ErrDamaged.Error(), nil)
		} else {
			err = q.depart(&r)
			claimed = append(claimed, r)
		}
		if err != nil {
			return nil, err
		}
	}
	return claimed, nil
}

func (q queue) depart(r *Record) (err error) {
	if !r.route.Fixed {
		if r.route, err = q.rebase(*r); err != nil {
			return err
		}
	}
	route, err := encode(r.route)
	if err != nil {
		return err
	}
	r.Attempts++
	return q.exec(`UPDATE writes SET status = 'in-flight', route = ?, attempts = ?, departures = departures + 1,
		retry_after = 0 WHERE seq = ?`, route, r.Attempts, r.seq)
}

// settle records how an attempt ended.
func (q queue) settle(a attempt) error {
	switch a.result {
	case saved:
		return q.acknowledge(a.record, a.receipt)
	case rejected:
		return q.refuse(a.record, StatusFailed, a.reason, nil)
	case conflicted:
		conflict, err := encode(a.conflict)
		if err != nil {
			return err
		}
		return q.refuse(a.record, StatusConflicted, a.reason, conflict)
	default:
		return q.postpone(a)
	}
}

func (q queue) acknowledge(r Record, receipt Receipt) error {
	reply, err := encode(receipt)
	if err != nil {
		return err
	}
	var order int64
	if err := q.scan(`UPDATE totals SET sent = sent + 1 RETURNING sent`, nil, &order); err != nil {
		return err
	}
	err = q.exec(`UPDATE writes SET status = 'sent', payload = NULL, route = NULL, last_error = '', reply = ?,
		sent_order = ? WHERE seq = ?`, reply, order, r.seq)
	if err != nil {
		return err
	}
	if err := q.rememberVersion(r.Entity, receipt.Version, order); err != nil {
		return err
	}
	if err := q.release(r); err != nil {
		return err
	}
	return q.forgetSent(order)
}

func (q queue) refuse(r Record, status Status, reason string, reply []byte) error {
	return q.exec(`UPDATE writes SET status = ?, last_error = ?, reply = ? WHERE seq = ?`, string(status), reason, reply, r.seq)
}

func (q queue) postpone(a attempt) error {
	earliest := a.ended + max(q.cfg.RetryMin, a.retryAfter)
	due := max(earliest, a.ended+q.cfg.backoff(a.record.Attempts))
	switch a.result {
	case unauthorized: // the refresh has its own backoff
		due = earliest
	case deferred: // the network works, so news of the network changes nothing
		earliest = due
	}
	return q.exec(`UPDATE writes SET status = 'pending', last_error = ?, departures = departures - ?,
		due = ?, earliest = ?, retry_after = ?, failed_at = ? WHERE seq = ?`,
		a.reason, a.result == unsent, due, earliest, a.retryAfter, q.cfg.Now().UnixMilli(), a.record.seq)
}
