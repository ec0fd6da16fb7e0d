package fakeserver_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
)

func TestReleaseAndDropConcernOneWrite(t *testing.T) {
	w := scripted(t, always(on(a, fakeserver.Hold())), always(on(b, fakeserver.Hold())))
	first, second := w.postHeld(1, bodyA), w.postHeld(2, bodyB)
	assert.Empty(t, w.server.effects())

	assert.Equal(t, 1, w.Release(b))
	assert.Equal(t, receipt(1), (<-second).body)
	assert.Equal(t, 201, w.post(bodyB).status, "the release ended the fault")

	again := w.postHeld(2, bodyA)
	assert.Equal(t, 2, w.Drop(a))
	assert.Error(t, (<-first).err)
	assert.Error(t, (<-again).err)
	assert.Equal(t, []string{bodyB, bodyB}, w.server.effects())
	assert.Zero(t, w.Release(fakeserver.AnyWrite))
}

func TestAHeldReplyFollowsItsEffect(t *testing.T) {
	w := scripted(t, fakeserver.HoldReply(), fakeserver.HoldReply())
	released := w.postHeld(1, bodyA)
	assert.Equal(t, []string{bodyA}, w.server.effects())
	w.Release(a)
	assert.Equal(t, receipt(1), (<-released).body)

	dropped := w.postHeld(1, bodyB)
	w.Drop(b)
	assert.Error(t, (<-dropped).err)
	assert.Equal(t, []string{bodyA, bodyB}, w.server.effects())
}

func TestAReleaseBeforeTheServerAnswersIsNotLost(t *testing.T) {
	arrived, answer := make(chan struct{}), make(chan struct{})
	w := behind(t, func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-answer
	}, on(fakeserver.AnyWrite, fakeserver.HoldReply()))
	done := make(chan outcome)
	go func() { done <- w.post(bodyA) }()
	<-arrived
	assert.Equal(t, 1, w.Release(a))
	close(answer)
	assert.Equal(t, 200, (<-done).status)
}

func TestAHoldThatHasNotFiredOutlastsARelease(t *testing.T) {
	w := scripted(t, fakeserver.Hold())
	assert.Zero(t, w.Release(fakeserver.AnyWrite))
	done := w.postHeld(1, "no tracer")
	w.Heal()
	assert.Equal(t, 201, (<-done).status)
}

func TestAHeldRequestOutlivesItsClient(t *testing.T) {
	w := scripted(t, fakeserver.Hold())
	conn := w.raw(rawPost(bodyA))
	require.NoError(t, w.AwaitHeld(t.Context(), 1))
	conn.Close()
	w.Release(a)
	w.ended(1)
	assert.Equal(t, []string{bodyA}, w.server.effects())
}

func TestALateDeliveryLandsAfterLaterWrites(t *testing.T) {
	w := scripted(t, Fault{Do: fakeserver.DoDeliverLate})
	assert.Error(t, w.post(bodyA).err)
	w.post(bodyB)
	assert.Equal(t, 1, w.Release(a))
	assert.Nil(t, w.ended(1).Reply)
	assert.Equal(t, []string{bodyB, bodyA}, w.server.effects())
}

func TestCloseDropsWhatIsHeldAndEndsEveryWait(t *testing.T) {
	w := scripted(t, fakeserver.Hold())
	done := w.postHeld(1, bodyA)
	w.Close()
	assert.NotZero(t, w.Journal()[0].Ended)
	assert.Error(t, (<-done).err)
	assert.Empty(t, w.server.effects())
	assert.EqualError(t, w.AwaitHeld(context.Background(), 2), "1 held, not 2: the fake is closed")
}
