package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// store runs transactions on the current generation of the database. A
// transaction's function may run more than once, and only its last run counts.
type store struct {
	dir      string
	patience time.Duration // with a process that holds the lock and commits nothing

	// turn is held to use the fields below. It is a channel because its holder
	// may sleep, and those who wait for it may give up.
	turn       chan struct{}
	setbacks   int // generations that this process has retired since it last committed
	generation int
	db         *database // nil until connected
	cramped    bool      // the disk has been full since the log was last emptied
	closed     bool
}

func openStore(ctx context.Context, dir string, patience time.Duration) (*store, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	s := &store{dir: dir, turn: make(chan struct{}, 1), patience: patience, generation: 1}
	if err := s.view(ctx, func(*database) error { return nil }); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *store) close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.closed = true
	return s.disconnect()
}

// view runs fn on a snapshot.
func (s *store) view(ctx context.Context, fn func(*database) error) error {
	return s.run(ctx, func() (bool, error) {
		err := s.db.transact("BEGIN", fn)
		return !s.isRetired(s.generation), err
	})
}

// update runs fn in a write transaction, which is on disk when it returns nil.
func (s *store) update(ctx context.Context, fn func(*database) error) error {
	var commit int64
	var doubtful int // the generation that was retired around the time of that commit
	return s.run(ctx, func() (bool, error) {
		if doubtful != 0 {
			var inherited int64
			err := s.db.scan(`SELECT commits FROM retired WHERE generation = ?`, []any{doubtful}, &inherited)
			if err != nil || commit <= inherited {
				return true, err
			}
			doubtful = 0
		}
		if s.cramped {
			// Any room that has been freed goes first to emptying the log. Its
			// space can then be used over and over, and the queue can drain.
			s.cramped = s.db.exec("PRAGMA wal_checkpoint(RESTART)") != nil
		}
		err := s.db.transact("BEGIN IMMEDIATE", func(db *database) error {
			if err := fn(db); err != nil {
				return err
			}
			return db.scan(`UPDATE totals SET commits = commits + 1 RETURNING commits`, nil, &commit)
		})
		retired := s.isRetired(s.generation)
		if retired && err == nil {
			doubtful = s.generation
		} else if err == nil {
			s.setbacks = 0
		}
		s.cramped = s.cramped || resultCode(err) == sqlite3.SQLITE_FULL
		return !retired, err
	})
}

// run calls try until it stands: on a generation still current, and not locked.
// The waiting is done here, since SQLite's own ignores contexts and virtual time.
func (s *store) run(ctx context.Context, try func() (stands bool, err error)) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.closed {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// From here the context ends only a wait for the lock. A commit that is in
	// doubt must be looked up, or a saved write could be reported as refused.
	var lock lockWatch
	for pause := 250 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		stands, err := true, s.connect()
		if err == nil {
			stands, err = try()
		}
		if code := resultCode(err); code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_PROTOCOL {
			if err := cmp.Or(s.outwait(&lock), ctx.Err()); err != nil {
				return s.explain(err)
			}
			time.Sleep(pause)
		} else if stands {
			return s.explain(err)
		}
	}
}

// lockWatch remembers the last sign of progress by whoever holds the lock.
type lockWatch struct {
	generation int
	commits    int64
	since      time.Time
}

// outwait retires the generation once its lock has been held for too long with
// nothing committed.
func (s *store) outwait(w *lockWatch) error {
	commits := w.commits
	readable := s.db != nil && s.db.scan(`SELECT commits FROM totals`, nil, &commits) == nil
	switch stuck := time.Since(w.since); {
	case w.generation != s.generation || w.commits != commits:
		*w = lockWatch{s.generation, commits, time.Now()}
	case readable && stuck >= s.patience<<s.setbacks:
		// The holder may only be slow, and somebody must get to finish in the end.
		s.setbacks++
		return s.retire()
	case !readable && stuck >= 20*s.patience:
		return ErrBusy
	}
	return nil
}

// explain names the store in an error that came from beneath it.
func (s *store) explain(err error) error {
	_, fromDisk := errors.AsType[*os.PathError](err)
	switch {
	case resultCode(err) == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%w: no room in %s: %w", ErrDiskFull, s.dir, err)
	case resultCode(err) != 0 || fromDisk:
		return fmt.Errorf("outbox: store in %s: %w", s.dir, err)
	}
	return err
}
