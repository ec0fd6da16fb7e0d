package outbox

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMachineAllowsNoIllegalActionAndNeverSticks(t *testing.T) {
	cfg := Config{
		RetryMin: retryMin, RetryMax: retryMax, Concurrency: 2,
		Refresh: func(context.Context, string) (string, error) { return "", nil },
	}
	rapid.Check(t, func(t *rapid.T) {
		m := machine{cfg: &cfg, online: true, holder: true}
		var (
			now, lastRefresh   = time.Hour, instant(0)
			online, holder     = true, true
			tokens             int // handed to the machine so far
			dead               = map[int]bool{}
			flights            []attempt
			refreshFor, writes = -1, int64(0)
		)
		t.Repeat(map[string]func(*rapid.T){
			"time":   func(t *rapid.T) { now += time.Duration(rapid.IntRange(1, 150).Draw(t, "ms")) * time.Millisecond },
			"signal": func(t *rapid.T) { online = rapid.IntRange(0, 3).Draw(t, "online") < 3; m.setOnline(online) },
			"lease":  func(t *rapid.T) { holder = rapid.IntRange(0, 3).Draw(t, "held") < 3; m.holder = holder },
			"sign in": func(*rapid.T) {
				m.setToken("typed")
				tokens++
			},
			"send": func(*rapid.T) {
				for range m.slots(now) {
					writes++
					m.inFlight++
					flights = append(flights, attempt{record: Record{seq: writes}, tokenAge: tokens})
				}
			},
			"reply": func(t *rapid.T) {
				if len(flights) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(flights)-1).Draw(t, "attempt")
				a := flights[i]
				flights = slices.Delete(flights, i, i+1)
				a.result, a.ended = result(rapid.IntRange(int(unsent), int(conflicted)).Draw(t, "result")), now
				dead[a.tokenAge] = dead[a.tokenAge] || a.result == unauthorized
				if a.result >= saved {
					lastRefresh = 0
				}
				m.attemptEnded(a)
			},
			"refresh": func(t *rapid.T) {
				if m.startRefresh(now) {
					require.Equal(t, -1, refreshFor, "two refreshes at once")
					require.True(t, dead[tokens] && online && holder, "a needless refresh")
					require.GreaterOrEqual(t, now-lastRefresh, retryMin)
					refreshFor = tokens
				}
			},
			"refreshed": func(t *rapid.T) {
				if refreshFor < 0 {
					t.Skip()
				}
				ok := rapid.Bool().Draw(t, "ok")
				m.refreshEnded("fresh", ok, refreshFor, now)
				if ok && refreshFor == tokens {
					tokens++
				}
				refreshFor, lastRefresh = -1, now
			},
			"": func(t *rapid.T) {
				require.LessOrEqual(t, len(flights)+m.slots(now), cfg.Concurrency)
				if !online || !holder || dead[tokens] {
					require.Zero(t, m.slots(now))
				} else {
					require.Equal(t, cfg.Concurrency-len(flights), m.slots(now+retryMax))
				}
				if online && holder && len(flights) == 0 && refreshFor < 0 {
					require.LessOrEqual(t, m.nextAction(now), now+retryMax, "nothing would wake the drain")
				}
			},
		})
	})
}

func TestBackoffStaysWithinItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.Int64Min(1).Draw(t, "min")
		cfg := Config{RetryMin: time.Duration(low), RetryMax: time.Duration(rapid.Int64Min(low).Draw(t, "max"))}
		failures := rapid.IntMin(0).Draw(t, "failures")
		wait := cfg.backoff(failures)
		require.True(t, cfg.RetryMin <= wait && wait <= cfg.RetryMax, wait)
		if failures > 63 {
			require.GreaterOrEqual(t, wait, cfg.RetryMax/2)
		}
	})
}
