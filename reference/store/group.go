package store

import (
	"context"
	"errors"
	"time"
)

// A group stops taking members at either limit, so that its first member is
// answered soon.
const (
	maxGroupSize = 64
	maxGroupAge  = 10 * time.Millisecond
)

// groupWriter lets the transactions that queue for SQLite's one writer share a
// commit, and so an fsync. Each runs on its caller's goroutine in a savepoint.
// It then hands the open group to a caller who is waiting, or commits if there
// is none, so a lone write never waits for company.
type groupWriter struct {
	conn    *sqliteConn
	idle    chan struct{} // holds a token while no group is open; closed by Close
	handoff chan *group   // unbuffered, so an open group always has an owner
}

type group struct {
	began time.Time
	size  int
	done  chan struct{}
	err   error // why the group was lost; read after done
}

func newGroupWriter(conn *sqliteConn) *groupWriter {
	w := &groupWriter{conn: conn, idle: make(chan struct{}, 1), handoff: make(chan *group)}
	w.idle <- struct{}{}
	return w
}

func (w *groupWriter) write(ctx context.Context, fn func(*Tx) error) error {
	g, err := w.join(ctx)
	if err != nil {
		return err
	}
	err = w.runMember(g, fn)
	// Even an fn that failed waits, and hears of a lost group first: what it
	// concluded may rest on what an earlier member wrote.
	<-g.done
	if g.err != nil {
		return g.err
	}
	return err
}

func (w *groupWriter) join(ctx context.Context) (*group, error) {
	select {
	case g := <-w.handoff:
		return g, nil
	case _, open := <-w.idle:
		if !open {
			return nil, ErrClosed
		}
		if err := w.conn.run("BEGIN IMMEDIATE"); err != nil {
			w.idle <- struct{}{}
			return nil, err
		}
		return &group{began: time.Now(), done: make(chan struct{})}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// runMember gives up the group on every way out, a panic included.
func (w *groupWriter) runMember(g *group, fn func(*Tx) error) error {
	defer w.leave(g)
	if g.err = w.conn.run("SAVEPOINT member"); g.err != nil {
		return nil
	}
	keep := false
	var err error
	defer func() {
		if !keep {
			g.err = w.conn.run("ROLLBACK TO member")
		}
		if g.err == nil {
			g.err = w.conn.run("RELEASE member")
		}
		if g.err != nil && err != nil {
			// SQLite has rolled back by itself, and err says why. It is not
			// wrapped: to the other members it is no error of their own.
			g.err = errors.New("transaction lost: " + err.Error())
		}
	}()
	err = fn(&Tx{conn: w.conn})
	keep = err == nil
	return err
}

func (w *groupWriter) leave(g *group) {
	g.size++
	if g.err == nil && g.size < maxGroupSize && time.Since(g.began) < maxGroupAge {
		select {
		case w.handoff <- g:
			return
		default:
		}
	}
	if g.err == nil {
		g.err = w.conn.run("COMMIT")
	}
	if g.err != nil {
		_ = w.conn.run("ROLLBACK") // fails only if SQLite has already done it
	}
	close(g.done)
	w.idle <- struct{}{}
}

func (w *groupWriter) Close() error {
	if _, open := <-w.idle; !open {
		return nil
	}
	defer close(w.idle)
	return w.conn.Close()
}
