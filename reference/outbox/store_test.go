package outbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func databaseIn(dir string) string { return filepath.Join(dir, "store-1", databaseName) }

func TestANewerSchemaIsRefusedAndLeftAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		require.NoError(t, w.open().Close())
		require.NoError(t, execOn(databaseIn(w.cfg.Dir), "", "PRAGMA user_version = 2"))
		before, err := os.ReadFile(databaseIn(w.cfg.Dir))
		require.NoError(t, err)

		_, err = Open(t.Context(), w.cfg)
		require.ErrorIs(t, err, ErrNewerSchema)
		assert.ErrorContains(t, err, w.cfg.Dir+" has schema version 2 and this release reads 1")
		after, err := os.ReadFile(databaseIn(w.cfg.Dir))
		require.NoError(t, err)
		assert.Equal(t, before, after)
	})
}

func TestAFileThatIsNoStoreIsRefused(t *testing.T) {
	for _, content := range []string{"", strings.Repeat("junk", 2000)} {
		inWorld(t, func(t *testing.T, w *world) {
			require.NoError(t, w.open().Close())
			require.NoError(t, os.WriteFile(databaseIn(w.cfg.Dir), []byte(content), 0o600))
			_, err := Open(t.Context(), w.cfg)
			assert.ErrorContains(t, err, w.cfg.Dir)
		})
	}
}

func TestADamagedRecordNeedsAttentionAndStopsNoOther(t *testing.T) {
	for name, damage := range map[string]func(*testing.T, string){
		"a flipped byte on disk": func(t *testing.T, path string) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), `"victim"`, `"vixtim"`)), 0o600))
		},
		"no payload": setOnVictim("payload = NULL"),
		"a route":    setOnVictim("route = x'7b'"),
		"a key":      setOnVictim("id = 'other'"),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.cfg.Offline = true
				o := w.open()
				for _, write := range []Write{named("a", "s1"), named("victim", "s2"), named("behind", "s2"), named("b", "s3")} {
					w.append(o, write)
				}
				require.NoError(t, o.Close())
				damage(t, databaseIn(w.cfg.Dir))

				w.cfg.Offline = false
				o = w.open()
				assert.ElementsMatch(t, []string{"a", "b"}, w.applied())
				records, err := o.Unsent(t.Context())
				require.NoError(t, err)
				victim := records[0]
				assert.Equal(t, NeedsAttention, victim.State())
				assert.Contains(t, victim.LastError, "damaged")
				require.ErrorIs(t, o.Retry(t.Context(), victim.ID), ErrDamaged)

				require.NoError(t, o.Discard(t.Context(), victim.ID))
				pass(0)
				assert.ElementsMatch(t, []string{"a", "b", "behind"}, w.applied())
				assert.Zero(t, w.summary(o).Bytes)
			})
		})
	}
}

func setOnVictim(assignment string) func(*testing.T, string) {
	return func(t *testing.T, path string) {
		require.NoError(t, execOn(path, "", "UPDATE writes SET "+assignment+" WHERE meta = 'victim'"))
	}
}

// fillUp appends until the store refuses, and returns how many writes it took.
func fillUp(t *testing.T, o *Outbox) int {
	write := named("a", "s1")
	write.Payload = map[string]string{"name": "a", "padding": strings.Repeat("x", 10_000)}
	for accepted := 0; ; accepted++ {
		if _, err := o.Append(t.Context(), write); err != nil {
			require.ErrorIs(t, err, ErrDiskFull)
			require.Positive(t, accepted)
			return accepted
		}
	}
}

func TestAFullStoreRefusesTheWriteAndStillDrains(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cfg.Offline = true
		o := w.open()
		require.NoError(t, o.view(t.Context(), func(q queue) error { return q.exec("PRAGMA max_page_count = 40") }))
		accepted := fillUp(t, o)
		assert.Equal(t, accepted, w.summary(o).Pending)

		o.SetOnline(true)
		pass(time.Second)
		assert.Len(t, w.applied(), accepted)
		w.append(o, named("b", "s1"))
	})
}
