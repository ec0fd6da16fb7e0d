package server_test

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// snapshot is an entity at one version. The model keeps them all, where the
// server keeps only when each field last changed.
type snapshot struct {
	fields  map[string]int
	deleted bool
}

// device has seen every version up to base, and made those in own.
type device struct {
	token string
	base  int
	own   []int
}

func (d *device) missed(version int) bool {
	return version > d.base && !slices.Contains(d.own, version)
}

func contested(history []snapshot, d *device, payload map[string]int, deletes bool) (fields []string) {
	latest := len(history) - 1
	now := history[latest]
	missedAny := false
	for version := range history {
		missedAny = missedAny || d.missed(version)
	}
	if deletes && !now.deleted && missedAny || !deletes && now.deleted && d.missed(latest) {
		fields = append(fields, "$deleted")
	}
	for _, name := range slices.Sorted(maps.Keys(payload)) {
		since := latest
		for since > 0 && history[since-1].fields[name] == now.fields[name] {
			since--
		}
		if payload[name] != now.fields[name] && d.missed(since) {
			fields = append(fields, name)
		}
	}
	return fields
}

func testMerges(t *testing.T, w *world) {
	payloads := rapid.MapOf(rapid.SampledFrom([]string{"crates", "dock", "note"}), rapid.IntRange(1, 3))
	text := func(value any) string {
		encoded, _ := json.Marshal(value)
		return string(encoded)
	}
	conflicts, merges := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		entity, history := rand.Text(), []snapshot{{fields: map[string]int{}}}
		devices := []*device{{token: "ana"}, {token: "ana"}, {token: "office"}}[:rapid.IntRange(1, 3).Draw(t, "devices")]
		for range rapid.IntRange(4, 12).Draw(t, "writes") {
			d := devices[rapid.IntRange(0, len(devices)-1).Draw(t, "device")]
			latest := len(history) - 1
			if rapid.IntRange(0, 3).Draw(t, "refresh") == 3 {
				d.base, d.own = latest, nil
			}
			payload, kind := payloads.Draw(t, "payload"), rapid.SampledFrom([]string{"a.edited", "a.counted", "a.deleted"}).Draw(t, "type")
			deletes := kind == "a.deleted"
			got := w.post(d.token, rand.Text(), text(map[string]any{
				"entity": entity, "type": kind, "payload": payload, "entityVersion": d.base, "ownVersions": d.own,
			}))

			if want := contested(history, d, payload, deletes); want != nil {
				conflicts++
				require.Greater(t, len(devices), 1, "one writer never conflicts with itself")
				require.Equal(t, text(want), got.get("conflict.fields.#.field"), got.body)
				if !rapid.Bool().Draw(t, "promote") {
					continue
				}
				got = w.do(d.token, http.MethodPost, "/v1/conflicts/"+got.get("conflict.id")+"/promote", rand.Text(), "")
			} else if d.missed(latest) {
				merges++
			}
			require.Equal(t, text(latest+1), got.get("version"), got.body)
			next := snapshot{maps.Clone(history[latest].fields), deletes}
			maps.Copy(next.fields, payload)
			history, d.own = append(history, next), append(d.own, latest+1)
		}
		now := history[len(history)-1]
		require.JSONEq(t, text([]any{len(history) - 1, now.fields, now.deleted}), w.read("ana", "/v1/entities/"+entity).get("[version,fields,deleted]"))
	})
	require.NotZero(t, conflicts)
	require.NotZero(t, merges)
}
