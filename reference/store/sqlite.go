package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	sqliteSettings = "_busy_timeout=30000&_synchronous=FULL&_foreign_keys=1"
	maxStatements  = 128
)

func openSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite's own word for a missing folder is "unable to open database file".
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil, err
	}
	dsn := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + sqliteSettings
	conn, err := connectSQLite(ctx, dsn)
	if err != nil {
		return nil, err
	}
	if err := conn.useWAL(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	readers, err := sql.Open("sqlite", dsn+"&_query_only=1")
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	readers.SetMaxOpenConns(MaxReaders)
	return &DB{writer: newGroupWriter(conn), readers: readers}, nil
}

// sqliteConn is the one connection that writes. It keeps its statements,
// because compiling one costs more than running it.
type sqliteConn struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func connectSQLite(ctx context.Context, dsn string) (*sqliteConn, error) {
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &sqliteConn{pool: pool, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

// useWAL retries by itself: when two processes convert a new file at once,
// SQLite refuses one of them without waiting.
func (c *sqliteConn) useWAL(ctx context.Context) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		_, err := c.conn.ExecContext(ctx, "PRAGMA journal_mode=WAL")
		refusal, ok := errors.AsType[*sqlite.Error](err)
		if !ok || refusal.Code()&0xff != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

// ExecContext and QueryContext never interrupt a statement, since SQLite would
// roll back the whole group of transactions that it runs in.
func (c *sqliteConn) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

func (c *sqliteConn) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Query(args...)
}

func (c *sqliteConn) run(query string) error {
	_, err := c.ExecContext(context.Background(), query)
	return err
}

func (c *sqliteConn) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	if len(c.statements) == maxStatements {
		c.forgetStatements()
	}
	statement, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *sqliteConn) forgetStatements() {
	for _, statement := range c.statements {
		statement.Close()
	}
	clear(c.statements)
}

func (c *sqliteConn) Close() error {
	c.forgetStatements()
	return errors.Join(c.conn.Close(), c.pool.Close())
}
