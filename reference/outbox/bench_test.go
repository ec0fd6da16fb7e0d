//go:build bench

package outbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBenchDrainIsLinear(t *testing.T) {
	for _, shape := range []struct {
		name   string
		entity func(i int) string
	}{
		{"an entity each", func(i int) string { return fmt.Sprint("shipment-", i) }},
		{"one entity", func(int) string { return "shipment" }},
	} {
		// Small runs on both sides of the large one, so that drift cancels out.
		before := timeDrain(t, 1_000, shape.entity)
		large := timeDrain(t, 10_000, shape.entity)
		small := (before + timeDrain(t, 1_000, shape.entity)) / 2
		ratio := float64(large) / float64(small)
		fmt.Printf("outbox drain, %s: 1,000 writes in %v, 10,000 in %v: %.1f times (at most 12)\n",
			shape.name, small.Round(time.Millisecond), large.Round(time.Millisecond), ratio)
		assert.LessOrEqual(t, ratio, 12.0, shape.name)
	}
}

// timeDrain uses loopback and a server that only counts, to time the outbox alone.
func timeDrain(t *testing.T, writes int, entity func(int) string) time.Duration {
	var mu sync.Mutex
	versions, remaining, done := map[string]int64{}, writes, make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		receipt := Receipt{ID: "receipt"}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&receipt))
		mu.Lock()
		defer mu.Unlock()
		versions[receipt.Entity]++
		receipt.Version = versions[receipt.Entity]
		assert.NoError(t, json.NewEncoder(w).Encode(receipt))
		if remaining--; remaining == 0 {
			close(done)
		}
	}))
	defer backend.Close()
	o, err := Open(t.Context(), Config{Dir: t.TempDir(), URL: backend.URL, User: "ana", Offline: true})
	require.NoError(t, err)
	defer o.Close()
	var last Record
	for i := range writes {
		write := named("a", entity(i))
		write.EntityVersion = new(int64(0))
		last, err = o.Append(t.Context(), write)
		require.NoError(t, err)
	}

	start := time.Now()
	o.SetOnline(true)
	<-done
	_, err = o.Wait(t.Context(), last.ID)
	require.NoError(t, err)
	return time.Since(start)
}

func TestBenchFirstWrite(t *testing.T) {
	var opens, appends []time.Duration
	for range 51 {
		dir := filepath.Join(t.TempDir(), "outbox")
		start := time.Now()
		o, err := Open(t.Context(), Config{Dir: dir, URL: "http://127.0.0.1", User: "ana", Offline: true})
		require.NoError(t, err)
		opened := time.Now()
		_, err = o.Append(t.Context(), named("a", "s1"))
		require.NoError(t, err)
		opens, appends = append(opens, opened.Sub(start)), append(appends, time.Since(opened))
		require.NoError(t, o.Close())
	}
	slices.Sort(opens)
	slices.Sort(appends)
	fmt.Printf("outbox, median of 51: a new store opens in %v, and its first write takes %v\n",
		opens[25].Round(10*time.Microsecond), appends[25].Round(10*time.Microsecond))
}
