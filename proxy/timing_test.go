package proxy_test

import (
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy"
)

const ms = time.Millisecond

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func crossing(t *testing.T, from, to net.Conn, text string) time.Duration {
	return timed(func() {
		go func() { _, _ = io.WriteString(from, text) }()
		expect(t, to, text)
	})
}

func untilClosed(t *testing.T, c net.Conn, want string) time.Duration {
	return timed(func() {
		got, err := io.ReadAll(c)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	})
}

func TestLatency(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		client, server := w.connect()
		w.add(toxic("latency", attrs{"latency": 100}))
		assert.Zero(t, crossing(t, client, server, "up"))
		assert.Equal(t, 100*ms, crossing(t, server, client, string(noise(1<<20))), "delays overlap")

		w.add(proxy.Toxic{Type: "latency", Stream: "both", Attributes: attrs{"latency": 7}})
		assert.Equal(t, 7*ms, crossing(t, client, server, "up"))
		assert.Equal(t, 107*ms, crossing(t, server, client, "down"))
		assert.Equal(t, 1, w.Fired("latency_both"))

		time.AfterFunc(10*ms, func() { _ = w.UpdateToxic("latency", nil, attrs{"latency": 20}) })
		assert.Equal(t, 27*ms, crossing(t, server, client, "updated in flight"))
		time.AfterFunc(ms, w.ClearToxics)
		assert.Equal(t, ms, crossing(t, server, client, "released"))
	})
}

func TestSeedDecidesJitterAndToxicity(t *testing.T) {
	delays := func(seed int64) (list []time.Duration) {
		inMemory(t, seed, func(t *testing.T, w *memoryWorld) {
			jitter := toxic("latency", attrs{"latency": 100, "jitter": 50})
			jitter.Toxicity = new(0.3)
			w.add(jitter)
			for range 400 {
				client, server := w.connect()
				list = append(list, crossing(t, server, client, "x"))
			}
		})
		return list
	}
	first := delays(1)
	assert.Equal(t, first, delays(1))
	assert.NotEqual(t, first, delays(2))

	affected := slices.DeleteFunc(first, func(d time.Duration) bool { return d == 0 })
	assert.InDelta(t, 120, len(affected), 30)
	assert.InDelta(t, 55*ms, slices.Min(affected), float64(5*ms))
	assert.InDelta(t, 145*ms, slices.Max(affected), float64(5*ms))
}

func TestBandwidth(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("bandwidth", attrs{"rate": 100}))
		client, server := w.connect()
		time.Sleep(time.Hour) // virtual; idling earns no burst
		assert.Equal(t, 10*time.Second, crossing(t, server, client, string(noise(1_000_000))))
	})
}

// Testcontainers cuts a connection so.
func TestABandwidthOfZeroHoldsEveryByte(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("bandwidth", attrs{"rate": 0}))
		client, server := w.connect()
		time.AfterFunc(time.Hour, func() { assert.NoError(t, w.UpdateToxic("bandwidth", nil, attrs{"rate": 1})) })
		assert.Equal(t, time.Hour+time.Second, crossing(t, server, client, string(noise(1000))))

		require.NoError(t, w.UpdateToxic("bandwidth", nil, attrs{"rate": 0}))
		time.AfterFunc(time.Minute, w.ClearToxics)
		assert.Equal(t, time.Minute, crossing(t, server, client, "kept"))
		assert.Equal(t, 1, w.Fired("bandwidth"))
	})
}

func TestSlicer(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("slicer", attrs{"average_size": 10, "size_variation": 2, "delay": 500}))
		client, server := w.connect()
		send(t, server, string(noise(2000)))
		sizes := map[int]bool{}
		took := timed(func() {
			for range 101 {
				n, err := client.Read(make([]byte, 100))
				require.NoError(t, err)
				sizes[n] = true
			}
		})
		assert.Equal(t, map[int]bool{8: true, 9: true, 10: true, 11: true, 12: true}, sizes)
		assert.Equal(t, 50*ms, took)
	})
}

func TestSlowClose(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("slow_close", attrs{"delay": 300}))
		client, server := w.connect()
		assert.Zero(t, crossing(t, server, client, "last words"))
		server.Close()
		assert.Equal(t, 300*ms, untilClosed(t, client, ""))
	})
}

func TestTimeout(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("timeout", attrs{"timeout": 200}))
		client, server := w.connect()
		send(t, server, "lost")
		assert.Equal(t, 200*ms, untilClosed(t, client, ""))

		require.NoError(t, w.UpdateToxic("timeout", nil, attrs{"timeout": 0}))
		client, server = w.connect()
		send(t, server, "lost")
		time.AfterFunc(time.Hour, w.ClearToxics)
		assert.Equal(t, time.Hour, untilClosed(t, client, ""))
		assert.Equal(t, 2, w.Fired("timeout"))
	})
}

func TestResetPeerWaitsFromTheFirstByte(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("reset_peer", attrs{"timeout": 40}))
		client, server := w.connect()
		time.Sleep(time.Hour)
		send(t, server, "lost")
		assert.Equal(t, 40*ms, untilClosed(t, client, ""))
	})
}

func TestStallConnect(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("stall_connect", attrs{"delay": 250}))
		assert.Equal(t, 250*ms, timed(func() { w.connect() }))

		require.NoError(t, w.UpdateToxic("stall_connect", nil, attrs{"delay": 0}))
		client := w.dial()
		send(t, client, "early")
		time.AfterFunc(time.Hour, w.ClearToxics)
		assert.Equal(t, time.Hour, timed(func() { expect(t, <-w.servers, "early") }))
		assert.Equal(t, 2, w.Fired("stall_connect"))
	})
}

func TestPacketLoss(t *testing.T) {
	arrivals := func(attributes attrs) (n int) {
		inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
			w.add(toxic("packet_loss", attributes))
			client, server := w.connect()
			go func() {
				defer server.Close()
				for range 2000 {
					_, _ = server.Write([]byte("x"))
				}
			}()
			got, err := io.ReadAll(client)
			require.NoError(t, err)
			n = len(got)
		})
		return n
	}
	assert.Equal(t, 2000, arrivals(nil))
	assert.InDelta(t, 1600, arrivals(attrs{"loss_rate": 0.2}), 70)
	assert.InDelta(t, 1000, arrivals(attrs{"loss_rate": 0.2, "correlation": 0.6}), 150)
	assert.Zero(t, arrivals(attrs{"loss_rate": 1}))
}

func TestAReaderThatStopsHoldsUpTheWriter(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("slicer", attrs{"average_size": 1}))
		_, server := w.connect()
		go func() { _, _ = server.Write(noise(8 << 20)) }()
		synctest.Wait()
		assert.Less(t, w.Stats().Downstream.Received, int64(1<<20))
	})
}

func TestADelayLineHoldsNoMoreThanItsWindow(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("latency", attrs{"latency": 100}))
		_, server := w.connect()
		go func() { _, _ = server.Write(make([]byte, 70<<20)) }()
		synctest.Wait()
		assert.InDelta(t, 64<<20, w.Stats().Downstream.Received, 1<<20)
	})
}

func TestDelayLinesShareABudget(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("latency", attrs{"latency": 100}))
		w.SpendDelayBudget()
		client, server := w.connect()
		assert.Equal(t, 400*ms, crossing(t, server, client, string(noise(1<<20))), "a window of 256 KiB")
	})
}
