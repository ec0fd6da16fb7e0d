package outbox

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// countRefreshes makes the world's nth refresh answer with grant(n).
func countRefreshes(w *world, grant func(n int32) (string, error)) *atomic.Int32 {
	var n atomic.Int32
	w.cfg.Refresh = func(context.Context, string) (string, error) { return grant(n.Add(1)) }
	return &n
}

func TestAStampedeOf401sRefreshesOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		refreshes := countRefreshes(w, func(int32) (string, error) {
			time.Sleep(70 * time.Millisecond)
			return "fresh", nil
		})
		o := w.open()
		for i := range 8 { // before, during and long after the refresh
			w.script("a", delayed(time.Duration(i+1)*50*time.Millisecond, reply(401, "")))
			w.append(o, named("a", fmt.Sprint(i)))
		}
		pass(time.Second)
		assert.Len(t, w.applied(), 8)
		assert.EqualValues(t, 1, refreshes.Load())
	})
}

func TestAFailedRefreshBacksOffAndSendsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		refused := errors.New("provider is down")
		refreshes := countRefreshes(w, func(n int32) (string, error) {
			if n < 15 {
				return "", refused
			}
			return "fresh", nil
		})
		w.dead["ana"] = true
		o := w.open()
		w.append(o, named("a", "s1"))
		pass(0)
		w.append(o, named("b", "s2"))
		pass(time.Second)
		assert.Less(t, refreshes.Load(), int32(15))
		assert.Len(t, w.attempts(""), 1)
		assert.Equal(t, Paused, w.summary(o).Phase)
		assert.ErrorIs(t, w.summary(o).Err, refused)

		pass(3 * time.Second)
		assert.ElementsMatch(t, []string{"a", "b"}, w.applied())
		assert.NoError(t, w.summary(o).Err)
	})
}

func TestTokensThatNeverWorkCauseNoHotLoop(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		refreshes := countRefreshes(w, func(int32) (string, error) { return "ana", nil })
		w.dead["ana"] = true
		w.append(w.open(), named("a", "s1"))
		pass(2 * time.Second)
		assert.InDelta(t, 17, refreshes.Load(), 7)
	})
}

func TestSignInEndsAPauseAndOutranksARefresh(t *testing.T) {
	for _, withRefresh := range []bool{false, true} {
		inWorld(t, func(t *testing.T, w *world) {
			if withRefresh {
				countRefreshes(w, func(int32) (string, error) {
					time.Sleep(300 * time.Millisecond)
					return "stale", nil
				})
			}
			w.dead["ana"] = true
			o := w.open()
			w.append(o, named("a", "s1"))
			pass(200 * time.Millisecond)
			assert.Equal(t, Paused, w.summary(o).Phase)
			o.SignIn("ana", "typed")
			pass(time.Second)
			w.append(o, named("b", "s1"))
			pass(0)
			assert.Equal(t, []string{"a", "b"}, w.applied())
			assert.Equal(t, "typed", w.attempts("b")[0].token)
		})
	}
}

func TestWritesTravelOnlyAsTheirOwner(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		w.script("a", delayed(poll, reject))
		w.script("b", reply(500, ""))
		a := w.append(o, named("a", "s1"))
		w.append(o, named("b", "s2"))
		pass(0)

		o.SignIn("ben", "ben")
		_, err := o.Get(t.Context(), a.ID)
		require.ErrorIs(t, err, ErrNotFound)
		w.append(o, named("c", "s2"))
		pass(time.Second)
		assert.Equal(t, []string{"c"}, w.applied())

		o.SignOut()
		_, err = o.Append(t.Context(), named("d", "s1"))
		require.ErrorIs(t, err, ErrSignedOut)

		o.SignIn("ana", "ana-2")
		pass(time.Second)
		assert.Equal(t, StatusFailed, w.get(o, a).Status, "a reply that came after the switch still counts")
		assert.Equal(t, "ben", w.attempts("c")[0].token)
		assert.Equal(t, "ana-2", w.attempts("b")[1].token)
	})
}
