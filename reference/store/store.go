// Package store runs the same SQL and the same transactions on SQLite and on
// PostgreSQL. Several processes may share one database of either kind.
//
// Statements number their parameters $1, $2 and so on.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrClosed is what Write returns on an SQLite database after Close.
var ErrClosed = errors.New("the database is closed")

// DB is an open database. It is safe for concurrent use.
type DB struct {
	writer   writer
	readers  *sql.DB // apart from the writer, so that slow readers cannot starve writes
	postgres bool
}

// writer runs transactions in the way that suits one kind of database.
type writer interface {
	write(ctx context.Context, fn func(*Tx) error) error
	Close() error
}

// MaxReaders is how many queries can have their rows open at once. Any more wait.
const MaxReaders = 8

// strayDSN matches settings such as host=db, SQLite's own URIs, and a URL that has lost a slash.
var strayDSN = regexp.MustCompile(`(?i)^\s*(?:[a-z_ ]+=|file:|postgres(?:ql)?:/?[^/])`)

// Open connects to a postgres:// or postgresql:// DSN, or else opens the SQLite
// file at that path, creating it if need be.
func Open(ctx context.Context, source string) (*DB, error) {
	scheme, _, isURL := strings.Cut(source, "://")
	switch {
	case source == "" || source == ":memory:":
		return nil, errors.New("the database must be an SQLite file or a postgres:// DSN")
	case strayDSN.MatchString(source):
		// As a file's name it would take the writes that were meant for a server, and show its password.
		return nil, errors.New("the database looks like a DSN, but not one that begins with postgres://; if it is an SQLite file, begin its path with ./")
	case !isURL:
		db, err := openSQLite(ctx, source)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", source, err)
		}
		return db, nil
	case scheme == "postgres" || scheme == "postgresql":
		return openPostgres(ctx, source)
	default:
		return nil, fmt.Errorf("unknown database %s://; use an SQLite path or a postgres:// DSN", scheme)
	}
}

// Write runs fn in a transaction, and returns nil once that is on disk. The
// transaction is rolled back if fn fails or panics, if one of its statements
// failed, or if ctx ends first. An error from the commit itself leaves the
// outcome unknown.
//
// SQLite runs one fn at a time, so fn should be quick and must not call Write.
// PostgreSQL runs them side by side, at READ COMMITTED.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	var committed []func()
	err := db.writer.write(ctx, func(tx *Tx) error {
		defer tx.end()
		if err := fn(tx); err != nil {
			return err
		}
		committed = tx.committed
		return tx.usable(ctx)
	})
	if err != nil {
		return err
	}
	for _, notify := range committed {
		notify()
	}
	return nil
}

// Query reads one snapshot of what has been committed.
func (db *DB) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return db.readers.QueryContext(ctx, query, args...)
}

// QueryRow is Query for a single row.
func (db *DB) QueryRow(ctx context.Context, query string, args ...any) Row {
	rows, err := db.Query(ctx, query, args...)
	return Row{rows, err}
}

// Dialect picks the spelling for this database, where the two differ.
func (db *DB) Dialect(sqlite, postgres string) string {
	if db.postgres {
		return postgres
	}
	return sqlite
}

// Close closes the database. Writes that have begun still finish.
func (db *DB) Close() error {
	return errors.Join(db.readers.Close(), db.writer.Close())
}
