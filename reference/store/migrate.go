package store

import (
	"context"
	"fmt"
)

// migrationLock is an arbitrary number, the same in every replica.
const migrationLock = 0x647a6d6967726174

// Migrate brings one component's tables up to date. Step n of steps, which may
// hold several statements, takes them from version n to n+1, so steps are only
// ever appended. The missing steps commit together or not at all, and replicas
// that start at once take turns. A database that is ahead of steps is refused.
func (db *DB) Migrate(ctx context.Context, component string, steps ...string) error {
	err := db.Write(ctx, func(tx *Tx) error {
		if db.postgres {
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, `CREATE TABLE IF NOT EXISTS schema_versions (component TEXT PRIMARY KEY, version INTEGER NOT NULL)`); err != nil {
			return err
		}
		var version int
		if err := tx.QueryRow(ctx, `SELECT COALESCE(MAX(version), 0) FROM schema_versions WHERE component = $1`, component).Scan(&version); err != nil {
			return err
		}
		if version > len(steps) {
			return fmt.Errorf("the database is at version %d and this program knows only %d; upgrade the program", version, len(steps))
		}
		if version == len(steps) {
			return nil
		}
		for ; version < len(steps); version++ {
			if _, err := tx.Exec(ctx, steps[version]); err != nil {
				return fmt.Errorf("step %d: %w", version+1, err)
			}
		}
		_, err := tx.Exec(ctx, `INSERT INTO schema_versions (component, version) VALUES ($1, $2)
			ON CONFLICT (component) DO UPDATE SET version = excluded.version`, component, version)
		return err
	})
	if err != nil {
		return fmt.Errorf("migrate %s: %w", component, err)
	}
	return nil
}
