package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const maxPostgresWriters = 16

// sessionDefaults apply unless the DSN names the same setting.
var sessionDefaults = map[string]string{
	// A replica that freezes or drops off the network must not keep its locks.
	"idle_in_transaction_session_timeout": "60s",
}

func openPostgres(ctx context.Context, dsn string) (*DB, error) {
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	for name, value := range sessionDefaults {
		if _, set := config.RuntimeParams[name]; !set {
			config.RuntimeParams[name] = value
		}
	}
	pool := func(size int) *sql.DB {
		db := stdlib.OpenDB(*config)
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		return db
	}
	writers := pool(maxPostgresWriters)
	if err := writers.PingContext(ctx); err != nil {
		return nil, errors.Join(err, writers.Close())
	}
	return &DB{writer: postgresWriter{writers}, readers: pool(MaxReaders), postgres: true}, nil
}

type postgresWriter struct{ *sql.DB }

func (w postgresWriter) write(ctx context.Context, fn func(*Tx) error) error {
	// Whoever waited for a lock must then see what its holder committed,
	// whatever level the database defaults to.
	tx, err := w.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(&Tx{conn: tx}); err != nil {
		return err
	}
	return tx.Commit()
}
