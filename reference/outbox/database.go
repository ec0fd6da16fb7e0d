package outbox

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
)

// database is one connection to one SQLite file, for one goroutine at a time.
// Its statements take no context: they are short, and never wait for a lock.
type database struct {
	pool     *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

// connect opens the file at an absolute path, with SQLite URI parameters.
func connect(path, params string) (*database, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: params}
	pool, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &database{pool: pool, conn: conn, prepared: map[string]*sql.Stmt{}}, nil
}

func (db *database) close() error {
	var errs []error
	for _, stmt := range db.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(append(errs, db.conn.Close(), db.pool.Close())...)
}

func (db *database) prepare(query string) (stmt *sql.Stmt, err error) {
	if stmt = db.prepared[query]; stmt != nil {
		return stmt, nil
	}
	if stmt, err = db.conn.PrepareContext(context.Background(), query); err == nil {
		db.prepared[query] = stmt
	}
	return stmt, err
}

func (db *database) exec(query string, args ...any) error {
	stmt, err := db.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return err
}

// scan reads the only row of a query.
func (db *database) scan(query string, args []any, into ...any) error {
	stmt, err := db.prepare(query)
	if err != nil {
		return err
	}
	return stmt.QueryRow(args...).Scan(into...)
}

// collect reads every row of a query.
func collect[T any](db *database, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	stmt, err := db.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// transact runs fn in a transaction that starts with the statement begin.
func (db *database) transact(begin string, fn func(*database) error) error {
	if err := db.exec(begin); err != nil {
		return err
	}
	err := fn(db)
	if err == nil {
		err = db.exec("COMMIT")
	}
	if err != nil {
		_ = db.exec("ROLLBACK") // fails only when SQLite has rolled back already
	}
	return err
}

// resultCode is the primary SQLite result code in err, or zero.
func resultCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
