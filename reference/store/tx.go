package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Tx is a transaction, valid until the function that was given it returns. It
// is for one goroutine, and one statement at a time.
//
// Once a statement has failed, so do the later ones and the commit. That is
// PostgreSQL's own rule. SQLite needs it too: after an error such as a full
// disk it may have rolled back, and would commit each later statement alone.
type Tx struct {
	conn      executor
	rows      *sql.Rows // of the latest query
	err       error
	committed []func()
}

type executor interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Exec runs a statement and returns the number of rows that it changed.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	if err := tx.usable(ctx); err != nil {
		return 0, err
	}
	result, err := tx.conn.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, tx.fail(err)
	}
	return result.RowsAffected()
}

// Query runs a statement that returns rows. Read them to the end, or close
// them, before the next statement.
func (tx *Tx) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := tx.usable(ctx); err != nil {
		return nil, err
	}
	rows, err := tx.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, tx.fail(err)
	}
	tx.rows = rows
	return rows, nil
}

// QueryRow is Query for a single row.
func (tx *Tx) QueryRow(ctx context.Context, query string, args ...any) Row {
	rows, err := tx.Query(ctx, query, args...)
	return Row{rows, err}
}

// OnCommit has fn called after the commit, and not at all after a rollback.
// A crash in between skips it, so it may wake a worker but not stand in for one.
func (tx *Tx) OnCommit(fn func()) {
	tx.committed = append(tx.committed, fn)
}

// usable says why the transaction cannot go on, if it cannot.
func (tx *Tx) usable(ctx context.Context) error {
	if rows := tx.rows; rows != nil {
		tx.rows = nil
		if rows.Next() {
			tx.err = errors.New("the rows of an earlier query are still open")
		} else if err := rows.Err(); err != nil {
			_ = tx.fail(err)
		}
		rows.Close()
	}
	if tx.err == nil {
		tx.err = ctx.Err()
	}
	return tx.err
}

func (tx *Tx) fail(err error) error {
	tx.err = fmt.Errorf("an earlier statement failed: %w", err)
	return err
}

func (tx *Tx) end() {
	if tx.rows != nil {
		tx.rows.Close()
	}
	tx.rows, tx.err = nil, sql.ErrTxDone
}

// Row is the result of QueryRow.
type Row struct {
	rows *sql.Rows
	err  error
}

// Scan copies the first row into dest, or returns [sql.ErrNoRows].
func (r Row) Scan(dest ...any) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	if !r.rows.Next() {
		if err := r.rows.Err(); err != nil {
			return err
		}
		return sql.ErrNoRows
	}
	if err := r.rows.Scan(dest...); err != nil {
		return err
	}
	return r.rows.Close()
}
