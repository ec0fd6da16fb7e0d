package outbox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// refusedFamily queues a write that is refused, one behind it on its entity, and
// one on another entity that depends on it.
func refusedFamily(w *world, o *Outbox, refusal fault) (parent, child Record) {
	w.script("parent", refusal)
	parent = w.append(o, named("parent", "s1"))
	w.append(o, named("sibling", "s1"))
	dependent := named("child", "s2")
	dependent.After = []string{parent.ID}
	child = w.append(o, dependent)
	pass(time.Second)
	assert.Len(w.t, w.attempts(""), 1)
	assert.True(w.t, w.get(o, child).Held)
	return parent, child
}

func TestRetryKeepsTheKey(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		parent, child := refusedFamily(w, o, reject)
		require.ErrorIs(t, o.Retry(t.Context(), child.ID), ErrWrongStatus)
		require.NoError(t, o.Retry(t.Context(), parent.ID))
		pass(0)
		assert.Equal(t, "parent", w.applied()[0])
		assert.Len(t, w.applied(), 3)
		assert.Equal(t, w.attempts("parent")[0].key, w.attempts("parent")[1].key)
	})
}

func TestEditMakesANewKeyInTheSamePlace(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cfg.MaxBytes = 100
		o := w.open()
		parent, _ := refusedFamily(w, o, conflict)
		require.ErrorIs(t, o.Retry(t.Context(), parent.ID), ErrWrongStatus)
		_, err := o.Edit(t.Context(), parent.ID, "no object", nil)
		require.ErrorIs(t, err, ErrInvalid)
		_, err = o.Edit(t.Context(), parent.ID, map[string][100]int{"big": {}}, nil)
		require.ErrorIs(t, err, ErrFull)

		edited, err := o.Edit(t.Context(), parent.ID, map[string]string{"name": "edited"}, new(int64(2)))
		require.NoError(t, err)
		pass(0)
		assert.NotEqual(t, parent.ID, edited.ID)
		assert.Equal(t, "parent", edited.Meta)
		assert.Equal(t, "edited", w.applied()[0])
		assert.Len(t, w.applied(), 3)
		assert.EqualValues(t, 2, *w.attempts("edited")[0].EntityVersion)
	})
}

func TestDiscardFreesTheEntityButNotTheDependents(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		parent, child := refusedFamily(w, o, reject)
		require.ErrorIs(t, o.Discard(t.Context(), child.ID), ErrWrongStatus)
		require.NoError(t, o.Discard(t.Context(), parent.ID))
		pass(time.Second)
		assert.Equal(t, []string{"sibling"}, w.applied())
		assert.Equal(t, NeedsAttention, w.get(o, child).State())

		require.NoError(t, o.Retry(t.Context(), child.ID))
		pass(0)
		assert.Equal(t, []string{"sibling", "child"}, w.applied())
	})
}

func TestUndoWorksUntilTheWriteMayHaveArrived(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*world)
		want    error
	}{
		"offline":       {func(w *world) { w.cfg.Offline = true }, nil},
		"no connection": {func(w *world) { w.down = true }, nil},
		"in flight":     {func(w *world) { w.script("a", blackhole) }, ErrTooLate},
		"lost reply":    {func(w *world) { w.script("a", afterSaving(dropRequest)) }, ErrTooLate},
		"sent":          {func(*world) {}, ErrTooLate},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				tc.arrange(w)
				o := w.open()
				write := named("a", "s1")
				write.Type = "shipment.deleted"
				a := w.append(o, write)
				assert.True(t, a.IsDelete())
				pass(0)
				require.ErrorIs(t, o.Undo(t.Context(), a.ID), tc.want)

				w.with(func() { w.down = false })
				o.SetOnline(true)
				pass(time.Second)
				assert.Equal(t, tc.want != nil, len(w.applied()) == 1)
				assert.Zero(t, w.summary(o).Bytes)
			})
		})
	}
}
