package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/reference/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const createNumbers = `CREATE TABLE numbers (n BIGINT PRIMARY KEY)`

var errGiveUp = errors.New("give up")

func open(t *testing.T, source string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), source)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	require.NoError(t, db.Migrate(t.Context(), "test", createNumbers))
	return db
}

func insert(tx *store.Tx, n int) error {
	_, err := tx.Exec(context.Background(), `INSERT INTO numbers VALUES ($1)`, n)
	return err
}

func sum(t *testing.T, db *store.DB) (total int) {
	t.Helper()
	require.NoError(t, db.QueryRow(t.Context(), `SELECT COALESCE(SUM(n), 0) FROM numbers`).Scan(&total))
	return total
}

func TestContract(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		t.Run("a transaction is all or nothing", func(t *testing.T) { testAllOrNothing(t, open(t, newDatabase(t))) })
		t.Run("migrations", func(t *testing.T) { testMigrations(t, open(t, newDatabase(t))) })
		t.Run("replicas start at once", func(t *testing.T) { testStartTogether(t, newDatabase) })
	})
}

func testAllOrNothing(t *testing.T, db *store.DB) {
	for name, spoil := range map[string]func(*store.Tx, context.CancelFunc) error{
		"error":           func(*store.Tx, context.CancelFunc) error { return errGiveUp },
		"context ends":    func(_ *store.Tx, cancel context.CancelFunc) error { cancel(); return nil },
		"ignored failure": func(tx *store.Tx, _ context.CancelFunc) error { _ = insert(tx, 1); _ = insert(tx, 2); return nil },
		"rows left open": func(tx *store.Tx, _ context.CancelFunc) error {
			_, err := tx.Query(t.Context(), `SELECT n FROM numbers`)
			return err
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		assert.Error(t, db.Write(ctx, func(tx *store.Tx) error {
			require.NoError(t, insert(tx, 1))
			tx.OnCommit(func() { t.Errorf("%s: told of a commit", name) })
			return spoil(tx, cancel)
		}), name)
		cancel()
		assert.Zero(t, sum(t, db), name)
	}
	assert.PanicsWithValue(t, "bug", func() {
		_ = db.Write(t.Context(), func(tx *store.Tx) error { _ = insert(tx, 1); panic("bug") })
	})

	var kept *store.Tx
	seen := 0
	require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error {
		kept = tx
		assert.ErrorIs(t, tx.QueryRow(t.Context(), `SELECT n FROM numbers`).Scan(new(int)), sql.ErrNoRows)
		tx.OnCommit(func() { seen = sum(t, db) })
		return insert(tx, 7)
	}))
	assert.Equal(t, 7, seen)
	assert.ErrorIs(t, insert(kept, 8), sql.ErrTxDone)
}

func testMigrations(t *testing.T, db *store.DB) {
	const second = `INSERT INTO numbers VALUES (1); INSERT INTO numbers VALUES (2)`
	assert.ErrorContains(t, db.Migrate(t.Context(), "test", createNumbers, second, "nonsense"), "migrate test: step 3")
	assert.Zero(t, sum(t, db))
	for range 2 {
		require.NoError(t, db.Migrate(t.Context(), "test", createNumbers, second))
		assert.Equal(t, 3, sum(t, db))
	}
	assert.ErrorContains(t, db.Migrate(t.Context(), "test", createNumbers), "at version 2 and this program knows only 1")
}

func testStartTogether(t *testing.T, newDatabase func(testing.TB) string) {
	for range 5 {
		source := newDatabase(t)
		var replicas errgroup.Group
		for range 6 {
			replicas.Go(func() error {
				db, err := store.Open(t.Context(), source)
				if err != nil {
					return err
				}
				return errors.Join(db.Migrate(t.Context(), "test", createNumbers), db.Close())
			})
		}
		require.NoError(t, replicas.Wait())
	}
}

// inOneGroup queues the members behind a first write of 100, so that they share
// its commit, and returns everyone's error, the first write's first.
func inOneGroup(t *testing.T, db *store.DB, members ...func(*store.Tx) error) []error {
	errs, release := make([]error, 1+len(members)), make(chan struct{})
	first := func(tx *store.Tx) error { <-release; return insert(tx, 100) }
	for i, member := range append([]func(*store.Tx) error{first}, members...) {
		go func() {
			defer func() {
				if recover() != nil {
					errs[i] = errGiveUp
				}
			}()
			errs[i] = db.Write(t.Context(), member)
		}()
		synctest.Wait()
	}
	close(release)
	synctest.Wait()
	return errs
}

func TestGroupKeepsOnlyTheMembersThatSucceed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "test.db"))
		errs := inOneGroup(t, db,
			func(tx *store.Tx) error { _ = insert(tx, 1); return errGiveUp },
			func(tx *store.Tx) error { _ = insert(tx, 2); panic("bug") },
			func(tx *store.Tx) error {
				assert.Zero(t, sum(t, db), "the first write has not had a commit of its own")
				return insert(tx, 4)
			})
		assert.Equal(t, []error{nil, errGiveUp, errGiveUp, nil}, errs)
		assert.Equal(t, 104, sum(t, db))
	})
}

func TestFullDiskFailsTheWholeGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "test.db"))
		require.NoError(t, db.Migrate(t.Context(), "blobs", `CREATE TABLE blobs (b BLOB); PRAGMA max_page_count = 20`))
		errs := inOneGroup(t, db, func(tx *store.Tx) error {
			_, _ = tx.Exec(t.Context(), `INSERT INTO blobs VALUES ($1)`, make([]byte, 1<<20))
			return insert(tx, 1)
		})
		for _, err := range errs {
			assert.ErrorContains(t, err, "full")
		}
		require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error { return insert(tx, 2) }))
		assert.Equal(t, 2, sum(t, db))
	})
}

func TestManyDifferentStatements(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "test.db"))
	require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error {
		for n := range 300 {
			_, _ = tx.Exec(t.Context(), fmt.Sprintf(`INSERT INTO numbers VALUES (%d)`, n))
		}
		return nil
	}))
	assert.Equal(t, 299*300/2, sum(t, db))
}

func TestAnyFileNameAndClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?mode=ro#%41.db")
	db := open(t, path)
	assert.FileExists(t, path)
	require.NoError(t, db.Close())
	assert.ErrorIs(t, db.Write(t.Context(), func(*store.Tx) error { return nil }), store.ErrClosed)
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("these are somebody's notes"), 0o600))
	t.Chdir(dir)
	for source, want := range map[string]string{
		"":                                    "must be an SQLite file",
		":memory:":                            "must be an SQLite file",
		notes:                                 "not a database",
		filepath.Join(dir, "gone", "x.db"):    "no such file or directory",
		"host=db user=u password=hunter2":     "looks like a DSN",
		"Server=db;Password=hunter2":          "looks like a DSN",
		"postgres:/u:hunter2@db/x":            "looks like a DSN",
		"file:x.db?mode=memory":               "looks like a DSN",
		"mysql://u:hunter2@/x":                "unknown database mysql://",
		"postgres://u:hunter2@/x?host=" + dir: "failed to connect",
		"postgres://u:hunter2@/x?port=nope&host=" + dir: "invalid port",
	} {
		_, err := store.Open(t.Context(), source)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
