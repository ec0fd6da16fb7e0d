package fakeserver_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func TestAWriteThatMayBeAppliedIsNeverRejected(t *testing.T) {
	for name, first := range map[string]func(w *world){
		"applied":    func(w *world) { w.post(bodyA) },
		"in a batch": func(w *world) { w.post("[" + bodyB + "," + bodyA + "]") },
		"reply lost": func(w *world) { w.meets(fakeserver.DropReply()) },
		"cut":        func(w *world) { w.meets(fakeserver.CutRequest()) },
		"to come":    func(w *world) { w.meets(Fault{Do: fakeserver.DoDeliverLate}) },
		"held": func(w *world) {
			require.NoError(t, w.Script(fakeserver.Hold()))
			w.postHeld(1, bodyA)
		},
		"in an unknown encoding": func(w *world) { w.post("\x01\x02", "Content-Encoding", "snappy") },
		"past what is searched":  func(w *world) { w.post(strings.Repeat(" ", fakeserver.DefaultBuffer+1) + bodyA) },
	} {
		t.Run(name, func(t *testing.T) {
			w := scripted(t)
			first(w)
			require.NoError(t, w.Script(fakeserver.Reject(), fakeserver.Status(400), fakeserver.Status(412), fakeserver.Status(503)))
			assert.Equal(t, 503, w.post(bodyA).status)
			assert.ErrorContains(t, w.Verify(), "(reject) never fired: a write that may have been applied is never rejected")
		})
	}
}

func (w *world) meets(f Fault) outcome {
	require.NoError(w.t, w.Script(f))
	return w.post(bodyA)
}

func TestAWriteThatNeverReachedTheServerCanBeRejectedAtOnce(t *testing.T) {
	for name, first := range map[string]func(w *world){
		"dropped":  func(w *world) { w.meets(fakeserver.DropRequest()) },
		"answered": func(w *world) { w.meets(fakeserver.Status(503)) },
		"another":  func(w *world) { w.post(bodyB) },
		"held, then dropped": func(w *world) {
			require.NoError(t, w.Script(fakeserver.Hold()))
			done := w.postHeld(1, bodyA)
			w.Drop(a)
			<-done
		},
		"unauthorized": func(w *world) {
			token := w.Token("ana")
			w.ExpireTokens()
			w.post(bodyA, "Authorization", "Bearer "+token)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := scripted(t)
			first(w)
			assert.Equal(t, 422, w.meets(fakeserver.Reject()).status)
		})
	}
}

func TestARejectionNeverReplacesTheReplyToAWrite(t *testing.T) {
	w := scripted(t, Fault{Do: fakeserver.DoReplaceReply, Wording: Wording{Status: 422}})
	assert.Equal(t, 201, w.post(bodyA).status)
	assert.Equal(t, 422, w.post("no tracer").status)
}

func TestAnEmptiedRetryIsKnownByItsKey(t *testing.T) {
	w := scripted(t, fakeserver.DropReply(), fakeserver.Reject())
	w.post(bodyA, dialect.KeyHeader, "k1")
	assert.Equal(t, 201, w.post("", dialect.KeyHeader, `"k1"`).status)
	whole, emptied := w.ended(1).Writes[0], w.ended(2).Writes[0]
	assert.Equal(t, []any{a, "k1", 2}, []any{emptied.Tracer, emptied.Key, emptied.Number})
	assert.NotEqual(t, whole.Digest, emptied.Digest)

	w.do(http.MethodPost, "/another-route", "", dialect.KeyHeader, "k1")
	assert.Empty(t, w.ended(3).Writes)
}

func TestAForgottenWriteIsStillNeverRejected(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Canned: []fakeserver.Canned{{}}, JournalSize: 1})
	w.post(bodyA)
	const perRequest = 25_000
	for sent := 0; sent <= 2*fakeserver.RememberedWrites; {
		var batch strings.Builder
		for range perRequest {
			fmt.Fprintf(&batch, "dz%020d ", sent)
			sent++
		}
		w.post(batch.String())
	}
	require.NoError(t, w.Script(fakeserver.Reject()))
	assert.Equal(t, 200, w.post(bodyA).status)
	assert.Equal(t, 1, w.Journal()[0].Writes[0].Number, "it was forgotten")
	assert.Equal(t, 422, w.post(bodyB).status)
}

// The oracle is the server, which here acts on the first bytes of a request,
// and the order of the journal, which is the order in which faults were chosen.
func TestNoScriptRejectsAWriteThatTheServerGot(t *testing.T) {
	faults := []Fault{
		fakeserver.Reject(), fakeserver.Status(400), {Do: fakeserver.DoReplaceReply, Wording: Wording{Status: 422}},
		fakeserver.Pass(), fakeserver.DropRequest(), fakeserver.CutRequest(), fakeserver.DropReply(), fakeserver.CutReply(), fakeserver.Status(503),
		fakeserver.Hold(), fakeserver.HoldReply(), fakeserver.Delay(time.Millisecond), {Do: fakeserver.DoDeliverLate}, {Do: fakeserver.DoDeliverTwice},
	}
	rejections := 0
	rapid.Check(t, func(rt *rapid.T) {
		var reached sync.Map // the attempts that the server saw anything of
		w := behind(t, func(_ http.ResponseWriter, r *http.Request) { reached.Store(r.Header.Get("Attempt"), true) })
		var clients sync.WaitGroup
		sent := 0
		for range rapid.IntRange(2, 8).Draw(rt, "steps") {
			require.NoError(rt, w.Script(rapid.SampledFrom(faults).Draw(rt, "fault")))
			sent++
			id, body := fmt.Sprint(sent), rapid.SampledFrom([]string{bodyA, bodyB, bodyA + bodyB}).Draw(rt, "body")
			clients.Go(func() { w.post(body, "Attempt", id) })
			w.received(sent)
			rapid.SampledFrom([]func(string) int{w.Release, w.Drop, func(string) int { return 0 }}).Draw(rt, "then")(fakeserver.AnyWrite)
		}
		w.Heal()
		clients.Wait()
		w.Close()

		journal := w.Journal()
		for i, rejected := range journal {
			if rejected.Reply == nil || !rejected.Reply.Meaning.Final() {
				continue
			}
			rejections++
			for _, earlier := range journal[:i+1] {
				_, got := reached.Load(fmt.Sprint(earlier.ID))
				for _, write := range earlier.Writes {
					same := slices.ContainsFunc(rejected.Writes, func(w fakeserver.Write) bool { return w.Tracer == write.Tracer })
					require.False(rt, got && same, "attempt %d was rejected, though the server got attempt %d", rejected.ID, earlier.ID)
				}
			}
		}
	})
	assert.Positive(t, rejections)
}
