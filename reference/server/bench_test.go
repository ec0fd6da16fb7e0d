//go:build bench

package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/reference/server"
	"github.com/deadzone/deadzone/reference/store"
)

const (
	benchRounds = 5
	benchWrites = 1600 // in each round of each contender
)

// contender is a server under load over loopback HTTP.
type contender struct {
	web             *httptest.Server
	writes, replays []float64
}

func newContender(t *testing.T, handler http.Handler) *contender {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	web.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 64
	return &contender{web: web}
}

// send returns how many of the keys were answered each second.
func (c *contender) send(t *testing.T, keys []string, clients int, replayed string) float64 {
	began := time.Now()
	var load sync.WaitGroup
	for share := range slices.Chunk(keys, len(keys)/clients) {
		load.Go(func() {
			for _, key := range share {
				body := fmt.Sprintf(`{"entity":"shipment-%s","type":"shipment.collected","payload":{"crates":14,"note":%q}}`, key[:3], key)
				got, err := exchange(c.web.Client(), request("ana", "POST", c.web.URL+"/v1/mutations", key, body))
				if err != nil || got.status != http.StatusCreated || got.header.Get("Idempotent-Replayed") != replayed {
					t.Error(got, err)
					return
				}
			}
		})
	}
	load.Wait()
	return float64(len(keys)) / time.Since(began).Seconds()
}

// fillKeys spreads keys evenly over the range of random UUIDs, with replies of the usual size.
func fillKeys(t *testing.T, db *store.DB, count int) {
	prefix := db.Dialect(`printf('%08x', i * 4294967295 / $1)`, `lpad(to_hex(i * 4294967295 / $1), 8, '0')`)
	require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error {
		filled, err := tx.Exec(t.Context(), `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO idempotency_keys SELECT 'ana', `+prefix+` || '-0000-4000-8000-000000000000', $2, 0, 201, $3, $4 FROM n`,
			count, make([]byte, 32), make([]byte, 100), make([]byte, 115))
		assert.EqualValues(t, count, filled)
		return err
	}))
	// The load must not pay for flushing the fill.
	require.NoError(t, db.Write(t.Context(), func(tx *store.Tx) error {
		_, err := tx.Exec(t.Context(), db.Dialect("SELECT 1", "CHECKPOINT"))
		return err
	}))
}

func TestBenchIdempotency(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		newServer := func() *world { return open(t, server.Config{DB: newDatabase(t)}) }
		filled := newServer()
		fillKeys(t, filled.Store(), 1_000_000)
		bare, empty, full := newContender(t, http.HandlerFunc(newServer().Bare)), newContender(t, newServer()), newContender(t, filled)

		for _, clients := range []int{16, 1} {
			// The contenders take turns, so that a noisy moment costs them alike.
			for range benchRounds {
				keys := make([]string, benchWrites)
				for i := range keys {
					keys[i] = uuid.NewString()
				}
				for _, c := range []*contender{bare, empty, full} {
					c.writes = append(c.writes, c.send(t, keys, clients, ""))
				}
				rand.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
				for _, c := range []*contender{empty, full} {
					c.replays = append(c.replays, c.send(t, keys, clients, "true"))
				}
			}
			base, writes, replays := testenv.Median(bare.writes), testenv.Median(empty.writes), testenv.Median(empty.replays)
			fmt.Printf("%s, clients: %d, median of %d rounds\n", t.Name(), clients, benchRounds)
			fmt.Printf("  no idempotency layer     %6.0f/s\n", base)
			fmt.Printf("  new writes               %6.0f/s  %.2f of no layer (target 0.70)\n", writes, writes/base)
			fmt.Printf("  replays                  %6.0f/s  %.2f of new writes (target above 1)\n", replays, replays/writes)
			fmt.Printf("  new writes, million keys %6.0f/s  %.2f of a table that began empty\n", testenv.Median(full.writes), testenv.Median(full.writes)/writes)
			fmt.Printf("  replays, million keys    %6.0f/s  %.2f of a table that began empty\n", testenv.Median(full.replays), testenv.Median(full.replays)/replays)
			bare.writes, empty.writes, empty.replays, full.writes, full.replays = nil, nil, nil, nil, nil
		}
	})
}

func BenchmarkOpenNewSQLite(b *testing.B) {
	dir := b.TempDir()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		s, err := server.Open(b.Context(), server.Config{DB: filepath.Join(dir, strconv.Itoa(i)), Authenticate: server.BearerTokens(nil)})
		require.NoError(b, err)
		require.NoError(b, s.Close())
	}
}
