//go:build bench && linux

package benchmark

import (
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deadzone/deadzone/internal/testenv"
)

const (
	window      = 700 * time.Millisecond // one measurement
	messageSize = 64
	blockSize   = 256 << 10
)

// figures are what one measurement gives, by unit.
type figures map[string]float64

func echo(c net.Conn) {
	message := make([]byte, messageSize)
	for {
		n, err := c.Read(message)
		if err != nil {
			return
		}
		_, _ = c.Write(message[:n])
	}
}

func roundTrip(c net.Conn, message []byte) error {
	if _, err := c.Write(message); err != nil {
		return err
	}
	_, err := io.ReadFull(c, message)
	return err
}

func connect(t *testing.T, addr string, n int) []net.Conn {
	conns := make([]net.Conn, n)
	for i := range conns {
		c, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		t.Cleanup(func() { c.Close() })
		conns[i] = c
	}
	return conns
}

// repeat runs each worker's step until the window is over, and returns steps a second.
func repeat(t *testing.T, workers int, step func(worker int) error) float64 {
	var steps atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for worker := range workers {
		group.Go(func() error {
			for time.Since(began) < window {
				if err := step(worker); err != nil {
					return err
				}
				steps.Add(1)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	return float64(steps.Load()) / time.Since(began).Seconds()
}

// bulk counts the bytes that reach the upstream, which reads every one.
func bulk(connections int, delay time.Duration) func(*testing.T, peer) figures {
	return func(t *testing.T, p peer) figures {
		var arrived atomic.Int64
		r := p.start(t, testenv.ServeTCP(t, func(c net.Conn) {
			for block := make([]byte, blockSize); ; {
				n, err := c.Read(block)
				if err != nil {
					return
				}
				arrived.Add(int64(n))
			}
		}))
		if delay > 0 {
			r.delay(t, "upstream", delay)
		}
		conns, block := connect(t, r.addr, connections), slices.Repeat([]byte{1}, blockSize)
		cpuBefore, _ := r.usage(t)
		began := time.Now()
		repeat(t, connections, func(i int) error {
			_, err := conns[i].Write(block)
			return err
		})
		gigabytes, elapsed := float64(arrived.Load())/1e9, time.Since(began)
		cpu, _ := r.usage(t)
		return figures{"GB/s": gigabytes / elapsed.Seconds(), "CPU s/GB": (cpu - cpuBefore) / gigabytes}
	}
}

func idleMemory(t *testing.T, p peer) figures {
	const connections = 2000
	r := p.start(t, testenv.ServeTCP(t, echo))
	_, before := r.usage(t)
	for _, c := range connect(t, r.addr, connections) {
		require.NoError(t, roundTrip(c, make([]byte, messageSize)))
	}
	_, after := r.usage(t)
	return figures{"KB each": (after - before) / connections / 1e3}
}

func newConnections(t *testing.T, p peer) figures {
	r := p.start(t, testenv.ServeTCP(t, echo))
	dialer := net.Dialer{KeepAlive: -1}
	return figures{"thousand/s": repeat(t, 16, func(int) error {
		c, err := dialer.Dial("tcp", r.addr)
		if err != nil {
			return err
		}
		defer c.Close()
		return roundTrip(c, make([]byte, messageSize))
	}) / 1e3}
}

func roundTrips(t *testing.T, p peer) figures {
	conns := connect(t, p.start(t, testenv.ServeTCP(t, echo)).addr, 64)
	messages := make([][messageSize]byte, len(conns))
	return figures{"thousand/s": repeat(t, len(conns), func(i int) error { return roundTrip(conns[i], messages[i][:]) }) / 1e3}
}

// delayError is how far a round trip is from the delay, the trip's own cost included.
func delayError(delay time.Duration) func(*testing.T, peer) figures {
	return func(t *testing.T, p peer) figures {
		r := p.start(t, testenv.ServeTCP(t, echo))
		conns := connect(t, r.addr, 64)
		for _, c := range conns {
			require.NoError(t, roundTrip(c, make([]byte, messageSize)))
		}
		r.delay(t, "downstream", delay)
		var mu sync.Mutex
		var misses []float64
		stagger := make([]sync.Once, len(conns))
		repeat(t, len(conns), func(i int) error {
			stagger[i].Do(func() { time.Sleep(delay * time.Duration(i) / time.Duration(len(conns))) })
			began := time.Now()
			err := roundTrip(conns[i], make([]byte, messageSize))
			miss := (time.Since(began) - delay).Abs()
			mu.Lock()
			defer mu.Unlock()
			misses = append(misses, miss.Seconds()*1e3)
			return err
		})
		return figures{"p50 ms": testenv.Median(misses), "p99 ms": testenv.Quantile(misses, 0.99)}
	}
}
