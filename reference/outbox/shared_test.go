package outbox

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneOfTwoInstancesSendsAndTheOtherFollows(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sender, other := w.open(), w.open()
		pass(5 * time.Second)
		assert.Equal(t, Idle, w.summary(sender).Phase)
		assert.Equal(t, Standby, w.summary(other).Phase)

		w.script("a", delayed(3*poll, succeed))
		start := time.Now()
		a, err := other.Wait(t.Context(), w.append(other, named("a", "s1")).ID)
		require.NoError(t, err)
		assert.Equal(t, Sent, a.State())
		assert.LessOrEqual(t, time.Since(start), 5*poll)
		assert.Len(t, w.attempts("a"), 1)

		require.NoError(t, sender.Close())
		w.append(other, named("b", "s1"))
		pass(0)
		assert.Equal(t, []string{"a", "b"}, w.applied())
	})
}

func TestAHolderThatCannotSendGivesWay(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		first, second := w.open(), w.open()
		first.SetOnline(false)
		w.append(first, named("a", "s1"))
		pass(12 * poll)
		assert.Equal(t, []string{"a"}, w.applied())

		first.SetOnline(true)
		pass(time.Second)
		assert.Equal(t, Standby, w.summary(first).Phase)
		assert.Equal(t, Idle, w.summary(second).Phase)
	})
}

func TestEachUserHasASender(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		ana, ben := w.open(), w.open()
		ben.SignIn("ben", "ben")
		w.append(ana, named("a", "s1"))
		w.append(ben, named("b", "s1"))
		pass(poll)
		assert.ElementsMatch(t, []string{"a", "b"}, w.applied())
	})
}

// The sender stops in the transaction that records a failure, where it reads the
// wall clock. On thawing it must not put back a write that has since been sent.
func TestASenderFrozenInATransactionIsLeftBehind(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		healthy, frozen := w.cfg, make(chan struct{})
		var sender *Outbox
		w.cfg.Now = func() time.Time {
			if len(w.attempts("a")) > 0 {
				<-frozen
			}
			return time.Now()
		}
		sender, w.cfg = w.open(), healthy
		other := w.open()
		w.script("a", afterSaving(dropRequest))
		a := w.append(sender, named("a", "s1"))
		pass(0)

		w.append(other, named("b", "s1"))
		pass(12 * poll)
		assert.Equal(t, []string{"a", "b"}, w.applied())

		close(frozen)
		pass(time.Second)
		assert.Equal(t, Sent, w.get(sender, a).State())
		assert.Len(t, w.attempts(""), 3)
		assert.Equal(t, Summary{Phase: Standby}, w.summary(sender))
		assert.NoDirExists(t, filepath.Join(w.cfg.Dir, "store-1"))

		require.NoError(t, other.Close())
		pass(time.Second)
		assert.Equal(t, Summary{Phase: Idle}, w.summary(sender), "nor may it under a new lease")
	})
}

func TestAClaimIsNotSentOnceItsLeaseIsGone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		require.NoError(t, os.Remove(o.drain.lease.file.Path())) // as a successor does
		w.append(o, named("a", "s1"))
		pass(0)
		assert.Empty(t, w.attempts("a"))
		pass(poll)
		assert.Equal(t, []string{"a"}, w.applied())
	})
}

func TestACommitThatRacesARetirementCountsOnce(t *testing.T) {
	for name, copiedFirst := range map[string]bool{"copied before the commit": true, "copied after it": false} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s, err := openStore(t.Context(), dir, time.Minute)
			require.NoError(t, err)
			defer s.close()

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			interfere := sync.OnceFunc(func() {
				cancel() // the caller's deadline passed during the freeze
				require.NoError(t, s.retire())
				if copiedFirst {
					rival, err := openStore(t.Context(), dir, time.Minute)
					require.NoError(t, err)
					require.NoError(t, rival.close())
				}
			})
			require.NoError(t, s.update(ctx, func(db *database) error {
				interfere()
				return db.exec(`UPDATE totals SET sent = sent + 1`)
			}))

			var sent int
			require.NoError(t, s.view(t.Context(), func(db *database) error { return db.scan(`SELECT sent FROM totals`, nil, &sent) }))
			assert.Equal(t, 1, sent)
			assert.Equal(t, 2, s.generation)
		})
	}
}

func TestManyInstancesCanCreateOneStore(t *testing.T) {
	cfg := Config{Dir: filepath.Join(t.TempDir(), "odd ?#% name"), URL: "http://server", User: "ana", Offline: true}
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			o, err := Open(t.Context(), cfg)
			if assert.NoError(t, err) {
				_, err = o.Append(t.Context(), named("a", "s1"))
				assert.NoError(t, err)
				assert.NoError(t, o.Close())
			}
		})
	}
	wg.Wait()
	o, err := Open(t.Context(), cfg)
	require.NoError(t, err)
	defer o.Close()
	records, err := o.Unsent(t.Context())
	require.NoError(t, err)
	assert.Len(t, records, 8)
}
