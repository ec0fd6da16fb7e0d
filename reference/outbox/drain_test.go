package outbox

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnsettledAttemptsAreRepeatedExactly(t *testing.T) {
	for name, trouble := range map[string]fault{
		"lost request":     dropRequest,
		"lost reply":       afterSaving(dropRequest),
		"cut reply":        halfReply(dropRequest),
		"stalled reply":    halfReply(blackhole),
		"blackhole":        blackhole,
		"502 after commit": afterSaving(reply(502, "")),
		"408":              reply(408, ""),
		"425":              reply(425, ""),
		"429 with junk":    reply(429, "", "Retry-After", "soon"),
		"in flight":        reply(409, `{"type":"https://example.com/in-flight"}`),
		"cut 409":          reply(409, `{"type":"https://example.com/in-fl`),
		"portal":           reply(200, "<html>Sign in</html>"),
		"empty 200":        reply(200, ""),
		"JSON, no receipt": reply(200, `{"ok":true}`),
		"another's":        reply(201, `{"receipt":"r","entity":"other","version":1}`),
		"302":              reply(302, "", "Location", "/portal"),
		"307":              reply(307, "", "Location", "/portal"),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				o := w.open()
				w.append(o, named("warm-up", "s0")) // net/http resends only on a used connection
				pass(0)
				w.script("a", trouble)
				a := w.append(o, named("a", "s1"))
				pass(0)
				assert.Equal(t, Pending, w.get(o, a).State())
				pass(time.Second)

				attempts := w.attempts("")[1:]
				require.Len(t, attempts, 2)
				assert.Equal(t, `"`+a.ID+`"`, attempts[0].key)
				assert.Equal(t, attempts[0].key, attempts[1].key)
				assert.Equal(t, attempts[0].body, attempts[1].body)
				assert.GreaterOrEqual(t, attempts[1].at.Sub(attempts[0].at), retryMin)
				assert.Equal(t, []string{"warm-up", "a"}, w.applied())
				a = w.get(o, a)
				assert.Equal(t, 2, a.Attempts)
				assert.Equal(t, &Receipt{ID: "receipt-2", Entity: "s1", Version: 1}, a.Receipt)
			})
		})
	}
}

func TestRefusalsAreFinalAndHoldOnlyTheirEntity(t *testing.T) {
	for name, tc := range map[string]struct {
		refusal fault
		status  Status
		reason  string
	}{
		"422":       {reject, StatusFailed, "422 Unprocessable Entity: too many crates"},
		"bare 403":  {reply(403, "no"), StatusFailed, "403 Forbidden"},
		"other 409": {reply(409, `{"type":"/taken"}`), StatusFailed, "409 Conflict"},
		"conflict":  {conflict, StatusConflicted, "409 Conflict"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				o := w.open()
				w.script("a", tc.refusal)
				a, b := w.append(o, named("a", "s1")), w.append(o, named("b", "s1"))
				w.append(o, named("c", "s2"))
				pass(time.Second)
				o = w.relaunch(o)
				o.SetOnline(true)
				pass(time.Second)

				assert.Len(t, w.attempts("a"), 1)
				assert.Equal(t, []string{"c"}, w.applied())
				a = w.get(o, a)
				assert.Equal(t, tc.status, a.Status)
				assert.Equal(t, tc.reason, a.LastError)
				assert.True(t, w.get(o, b).Held)
				assert.Equal(t, Summary{Phase: Idle, Pending: 1, NeedsAttention: 1, Bytes: 24}, w.summary(o))
			})
		})
	}
}

func TestAnEntityWaitsForItsFirstWrite(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		w.script("a", blackhole, reply(500, ""))
		for _, write := range []Write{named("a", "s1"), named("b", "s1"), named("c", "s1"), named("other", "s2")} {
			w.append(o, write)
		}
		pass(2 * time.Second)
		assert.Equal(t, []string{"other", "a", "b", "c"}, w.applied())
	})
}

func TestRetryAfterOutlastsEveryReasonToHurry(t *testing.T) {
	const wait, day = 3 * time.Second, 24 * time.Hour
	forms := map[string]func() string{
		"seconds": func() string { return "3" },
		"date":    func() string { return time.Now().Add(wait).UTC().Format(http.TimeFormat) },
	}
	for form, value := range forms {
		for _, skew := range []time.Duration{0, day, -day} {
			for _, relaunch := range []bool{false, true} {
				t.Run(fmt.Sprint(form, " ", skew, " ", relaunch), func(t *testing.T) {
					inWorld(t, func(t *testing.T, w *world) {
						w.skew = -skew
						o := w.open()
						w.script("a", reply(429, "", "Retry-After", value()))
						w.script("b", dropRequest)
						w.append(o, named("a", "s1"))
						pass(poll)
						w.with(func() { w.skew = skew })
						if relaunch {
							o = w.relaunch(o)
						}
						w.append(o, named("b", "s2"))
						pass(poll)
						o.SetOnline(false)
						o.SetOnline(true)
						pass(wait + poll)

						attempts := w.attempts("a")
						require.Len(t, attempts, 2)
						assert.GreaterOrEqual(t, attempts[1].at.Sub(attempts[0].at), wait)
					})
				})
			}
		}
	}
}

func TestALongRetryAfterCountsTimeSpentClosed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		w.script("a", reply(503, "", "Retry-After", "60"))
		w.append(o, named("a", "s1"))
		pass(0)
		require.NoError(t, o.Close())
		pass(50 * time.Second)
		w.open()
		pass(9 * time.Second)
		assert.Empty(t, w.applied())
		pass(2 * time.Second)
		assert.Equal(t, []string{"a"}, w.applied())
	})
}

func TestAReceiptStandsWhateverItsDate(t *testing.T) {
	for savedAt, year := range map[string]int{`"2030-01-01T00:00:00Z"`: 2030, `1893456000`: 1, `null`: 1} {
		out := classify(201, []byte(`{"receipt":"r","entity":"s1","version":4,"savedAt":`+savedAt+`}`), "s1")
		assert.Equal(t, saved, out.result)
		assert.Equal(t, year, out.receipt.SavedAt.Year())
	}
}

func TestRetryAfterValues(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "0": 0, "120": 2 * time.Minute, "99999999999999999999999": time.Hour,
		"Tue, 01 Jan 2030 00:00:09 GMT": 9 * time.Second,
		"Mon, 01 Jan 2029 00:00:00 GMT": 0,
		"Wed, 01 Jan 2031 00:00:00 GMT": time.Hour,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
}

func TestALongOutageStaysPacedAndEndsUnprompted(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		w.script("a", slices.Repeat([]fault{dropRequest}, 70)...)
		w.append(o, named("a", "s0"))
		for i := range 300 { // a signal, or a success, every 3 ms
			if o.SetOnline(true); i%10 == 0 {
				w.append(o, named("other", "s1"))
			}
			pass(3 * time.Millisecond)
		}
		pass(15 * time.Second)

		attempts := w.attempts("a")
		require.Len(t, attempts, 71)
		for i, attempt := range attempts[1:] {
			gap := attempt.at.Sub(attempts[i].at)
			assert.True(t, retryMin <= gap && gap <= retryMax, "gap %d is %v", i, gap)
		}
		assert.GreaterOrEqual(t, attempts[70].at.Sub(attempts[69].at), retryMax/2)
	})
}

func TestSignsOfANetworkEndABackoff(t *testing.T) {
	for name, sign := range map[string]func(*world, *Outbox){
		"online":   func(_ *world, o *Outbox) { o.SetOnline(true) },
		"success":  func(w *world, o *Outbox) { w.append(o, named("b", "s2")) },
		"relaunch": func(w *world, o *Outbox) { w.relaunch(o) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.cfg.RetryMax, w.down = time.Hour, true
				o := w.open()
				w.append(o, named("a", "s1"))
				pass(30 * time.Second)
				w.with(func() { w.down = false })
				sign(w, o)
				pass(retryMin)
				assert.Contains(t, w.applied(), "a")
			})
		})
	}
}

func TestABacklogBacksOffAsAWhole(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cfg.Offline = true
		o := w.open()
		for i := range 150 {
			w.append(o, named("a", fmt.Sprint(i)))
		}
		w.script("a", slices.Repeat([]fault{reply(503, "")}, 1000)...)
		o.SetOnline(true)
		pass(time.Second)
		assert.Less(t, len(w.attempts("a")), 300, "each write by itself would make about 1,000")
		assert.Equal(t, Resting, w.summary(o).Phase)

		w.with(func() { clear(w.scripts) })
		pass(2 * retryMax)
		assert.Len(t, w.applied(), 150)
	})
}

func TestOneFailingWriteDoesNotRestTheQueue(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		w.script("a", slices.Repeat([]fault{reply(500, "")}, 1000)...)
		w.append(o, named("a", "s1"))
		for range 50 {
			pass(retryMax)
			require.Equal(t, Idle, w.summary(o).Phase)
		}
	})
}

func TestNothingIsInFlightWhileOffline(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		w.script("a", blackhole)
		a := w.append(o, named("a", "s1"))
		pass(0)
		assert.Equal(t, StatusInFlight, w.get(o, a).Status)

		o.SetOnline(false)
		w.append(o, named("b", "s2"))
		pass(0)
		assert.Equal(t, StatusPending, w.get(o, a).Status)
		pass(time.Second)
		assert.Equal(t, Offline, w.summary(o).Phase)
		assert.Len(t, w.attempts(""), 1)

		o.SetOnline(true)
		pass(0)
		assert.ElementsMatch(t, []string{"a", "b"}, w.applied())
	})
}

func TestVersionsRebaseOnOwnWritesOnly(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.versions["s1"] = 1
		o := w.open()
		edit := func(name string, saw int64) {
			write := named(name, "s1")
			write.EntityVersion = &saw
			w.append(o, write)
			pass(time.Second)
		}
		edit("a", 1)
		w.script("b", afterSaving(dropRequest))
		edit("b", 1)
		w.with(func() { w.versions["s1"]++ }) // somebody else makes version 4
		o = w.relaunch(o)
		edit("c", 1)
		edit("d", 1)
		edit("e", 1)
		edit("f", 4)

		var sent []string
		for _, r := range w.attempts("") {
			sent = append(sent, fmt.Sprintf("%s %d %v", r.Payload.Name, *r.EntityVersion, r.OwnVersions))
		}
		assert.Equal(t, []string{"a 1 []", "b 2 []", "b 2 []", "c 3 []", "d 3 [5]", "e 3 [5 6]", "f 7 []"}, sent)
	})
}
