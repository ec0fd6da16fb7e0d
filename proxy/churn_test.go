package proxy_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deadzone/deadzone/proxy"
)

// harmless toxics may delay or cut up a stream, but never change it.
var harmless = []proxy.Toxic{
	toxic("latency", attrs{"latency": 3, "jitter": 3}),
	{Name: "long", Type: "latency", Attributes: attrs{"latency": 3_600_000}},
	toxic("bandwidth", attrs{"rate": 5000}),
	toxic("slicer", attrs{"average_size": 3000, "size_variation": 2999, "delay": 5}),
	toxic("slow_close", attrs{"delay": 5}),
	toxic("stall_connect", nil),
	toxic("packet_loss", nil),
	toxic("limit_data", attrs{"bytes": int64(1) << 60}),
	toxic("copy", nil),
}

// churn changes toxics at random until stop is called, which returns how often it did.
func churn(t *testing.T, p *proxy.Proxy) (stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	var done sync.WaitGroup
	changes := 0
	done.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		pace := time.NewTicker(200 * time.Microsecond)
		defer pace.Stop()
		for ; ctx.Err() == nil; changes++ {
			<-pace.C
			next := harmless[random.IntN(len(harmless))]
			next.Stream = []string{proxy.Upstream, proxy.Downstream, proxy.Both}[random.IntN(3)]
			switch roll := random.IntN(10); {
			case roll == 0:
				p.ClearToxics()
			case p.AddToxic(next) == nil:
			case roll < 4:
				assert.NoError(t, p.UpdateToxic(next.Name, new(random.Float64()), nil))
			default:
				assert.NoError(t, p.RemoveToxic(next.Name))
			}
		}
	})
	return func() int {
		cancel()
		done.Wait()
		return changes
	}
}

func (w *world) echoAll() {
	go func() {
		for {
			c, err := w.upstream.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				// The wrappers keep io.Copy from holding a pipe for each connection.
				_, _ = io.Copy(struct{ io.Writer }{c}, struct{ io.Reader }{c})
			}()
		}
	}()
}

// checkEcho sends what write produces, half-closes, and compares checksums with what comes back.
func checkEcho(addr string, write func(io.Writer) error) error {
	c, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(2 * watchdog))
	sent, got := crc32.NewIEEE(), crc32.NewIEEE()
	var sender errgroup.Group
	sender.Go(func() error {
		if err := write(io.MultiWriter(c, sent)); err != nil {
			return err
		}
		return c.(*net.TCPConn).CloseWrite()
	})
	n, err := io.Copy(got, c)
	if err != nil {
		return err
	}
	if err := sender.Wait(); err != nil {
		return err
	}
	if sent.Sum32() != got.Sum32() {
		return fmt.Errorf("the %d bytes that came back are not those sent", n)
	}
	return nil
}

func TestChangingToxicsLosesNothing(t *testing.T) {
	data := noise(6 << 20)
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		w.echoAll()
		defer churn(t, w.Proxy)()
		var clients errgroup.Group
		clients.SetLimit(6)
		for i := range 48 {
			clients.Go(func() error {
				return checkEcho(w.Addr(), func(c io.Writer) error {
					_, err := c.Write(data[:len(data)>>(i%16)])
					return err
				})
			})
		}
		require.NoError(t, clients.Wait())
		eventually(t, func() bool { return w.Stats().Connections == 0 })
	})
}

func TestAbandonedConnectionsAreReleased(t *testing.T) {
	data := noise(1 << 20)
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config)
		w.echoAll()
		defer churn(t, w.Proxy)()
		for i := range 100 {
			client := w.dial()
			send(t, client, string(data[:len(data)>>(i%8)]))
			require.NoError(t, client.SetLinger(i%2-1))
			client.Close()
		}
		// No byte of theirs may be left in a pipe or buffer that is used again.
		require.NoError(t, checkEcho(w.Addr(), func(c io.Writer) error {
			_, err := c.Write(data)
			return err
		}))
		eventually(t, func() bool { return w.Stats().Connections == 0 })
	})
}
