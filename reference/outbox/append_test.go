package outbox

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadWritesAreRefusedByName(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		for _, tc := range []struct {
			want  string
			spoil func(*Write)
		}{
			{"Entity", func(w *Write) { w.Entity = "" }},
			{"Type", func(w *Write) { w.Type = "" }},
			{"UTF-8", func(w *Write) { w.Entity = "\xff" }},
			{"Meta", func(w *Write) { w.Meta = strings.Repeat("x", 4097) }},
			{"ID", func(w *Write) { w.ID = "a\r\nb" }},
			{"ID", func(w *Write) { w.ID = `a"b` }},
			{"ID", func(w *Write) { w.ID = strings.Repeat("x", 256) }},
			{"EntityVersion", func(w *Write) { w.EntityVersion = new(int64(-1)) }},
			{"JSON object", func(w *Write) { w.Payload = []int{1} }},
			{"Payload", func(w *Write) { w.Payload = json.RawMessage(`{"a":`) }},
		} {
			write := named("a", "s1")
			tc.spoil(&write)
			_, err := o.Append(t.Context(), write)
			require.ErrorIs(t, err, ErrInvalid)
			assert.ErrorContains(t, err, tc.want)
		}
		_, err := o.Append(t.Context(), Write{Entity: "s1", Type: "t", After: []string{"nobody"}})
		require.ErrorIs(t, err, ErrNotFound)
		assert.Zero(t, w.summary(o).Bytes)
	})
}

func TestBadConfigsAreRefusedByName(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"Dir":      func(c *Config) { c.Dir = "" },
		"URL":      func(c *Config) { c.URL = "localhost:80" },
		"RetryMax": func(c *Config) { c.RetryMin, c.RetryMax = time.Minute, time.Second },
		"Lease":    func(c *Config) { c.Lease = time.Millisecond },
		"Timeout":  func(c *Config) { c.Timeout = -1 },
		"MaxBytes": func(c *Config) { c.MaxBytes = -1 },
	} {
		cfg := Config{Dir: t.TempDir(), URL: "http://server"}
		spoil(&cfg)
		_, err := Open(t.Context(), cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestThePayloadIsSentAsGiven(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const payload = `{"z":12345678901234567890.0,"a":"<é>"}`
		w.append(w.open(), Write{Entity: "s'1", Type: "t", Payload: json.RawMessage(payload), Meta: "mine"})
		pass(0)
		assert.Equal(t, `{"entity":"s'1","type":"t","payload":`+payload+`}`, w.attempts("")[0].body)
	})
}

func TestEqualWritesAreTwoUnlessTheyShareANaturalKey(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		o := w.open()
		order := named("order", "s2")
		order.ID = "order-17"
		for range 2 {
			w.append(o, named("a", "s1"))
			w.append(o, order)
			w.append(o, order)
			pass(0)
		}
		assert.ElementsMatch(t, []string{"a", "a", "order"}, w.applied())
		assert.Equal(t, `"order-17"`, w.attempts("order")[0].key)
		assert.Equal(t, Sent, w.append(o, order).State())

		order.Payload = nil
		_, err := o.Append(t.Context(), order)
		assert.ErrorIs(t, err, ErrKeyUsed)
	})
}

func TestTheCeilingWarnsThenRefusesThenClears(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cfg.Offline = true
		o := w.open()
		megabyte := named(strings.Repeat("x", 1_000_000-len(`{"name":""}`)), "s1")
		megabyte.Meta = ""
		for n := 1; n <= 5; n++ {
			w.append(o, megabyte)
			assert.Equal(t, n >= 4, w.summary(o).NearFull, "at %d MB", n)
		}
		_, err := o.Append(t.Context(), named("a", "s2"))
		require.ErrorIs(t, err, ErrFull)

		o.SetOnline(true)
		pass(0)
		assert.Len(t, w.applied(), 5)
		assert.Equal(t, Summary{Phase: Idle}, w.summary(o))
	})
}

func TestHistoryIsBounded(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cfg.KeepSent = 3
		o := w.open()
		var records []Record
		for _, entity := range "abcdefghi" {
			records = append(records, w.append(o, named("a", string(entity))))
			pass(0)
		}
		_, err := o.Get(t.Context(), records[5].ID)
		require.ErrorIs(t, err, ErrNotFound)
		assert.Equal(t, Sent, w.get(o, records[6]).State())
		var versions int
		require.NoError(t, o.view(t.Context(), func(q queue) error {
			return q.scan(`SELECT count(*) FROM own_versions`, nil, &versions)
		}))
		assert.Equal(t, 3, versions)
	})
}

func TestCloseEndsWaitsAndSubscriptions(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cfg.Offline = true
		o := w.open()
		changes := o.Changes(t.Context())
		a := w.append(o, named("a", "s1"))
		<-changes
		go func() {
			_, err := o.Wait(t.Context(), a.ID)
			assert.ErrorIs(t, err, ErrClosed)
		}()
		pass(0)
		require.NoError(t, o.Close())
		for range changes {
		}
		_, err := o.Append(t.Context(), named("b", "s1"))
		assert.ErrorIs(t, err, ErrClosed)
	})
}
