//go:build unix

package refadapter_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/reference/server"
	"github.com/deadzone/deadzone/suites/adapter"
)

const (
	childVariable = "REFADAPTER_TEST_CHILD"
	watchdog      = time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if err := adapter.Serve(context.Background(), os.Stdin, os.Stdout, refadapter.New(nil)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestRandomKillsLoseAndDuplicateNothing(t *testing.T) { killRepeatedly(t, 12) }

func TestRandomFreezesStopNothing(t *testing.T) { freezeRepeatedly(t, 2) }

// killRepeatedly streams writes into one process after another. Each is killed
// after a random number of them and a random delay, or else while it starts.
func killRepeatedly(t *testing.T, kills int) {
	s := newStream(t)
	for range kills {
		c := s.spawn()
		fuse, delay := s.random.IntN(25), time.Duration(s.random.IntN(8000))*time.Microsecond
		for step, err := 0, error(nil); err == nil; step++ {
			if step == fuse {
				time.AfterFunc(delay, func() { _ = c.cmd.Process.Kill() })
			}
			if step == 0 {
				err = s.start(c)
			} else {
				err = s.write(c)
			}
		}
		require.ErrorContains(t, c.cmd.Wait(), "killed")
	}
	last := s.spawn()
	require.NoError(t, s.start(last))
	s.judge(last)
}

// freezeRepeatedly stops whichever of two processes is sending, in the middle of
// a drain. The other must take writes and empty the queue before it thaws.
func freezeRepeatedly(t *testing.T, freezes int) {
	s := newStream(t)
	sender, other := s.spawn(), s.spawn()
	require.NoError(t, s.start(sender))
	require.NoError(t, s.start(other))
	var slowest time.Duration
	for range freezes {
		for range 10 + s.random.IntN(20) {
			require.NoError(t, s.write(sender))
		}
		time.Sleep(time.Duration(s.random.IntN(2000)) * time.Microsecond) // chooses the point of the freeze
		require.NoError(t, sender.cmd.Process.Signal(syscall.SIGSTOP))
		frozen := time.Now()
		require.NoError(t, s.write(other))
		s.awaitEmpty(other)
		slowest = max(slowest, time.Since(frozen))
		require.NoError(t, sender.cmd.Process.Signal(syscall.SIGCONT))
		sender, other = other, sender
	}
	s.judge(other)
	retired, err := filepath.Glob(filepath.Join(s.dir, "*.retired"))
	require.NoError(t, err)
	t.Logf("%d of %d freezes were inside a write transaction; the slowest takeover and drain took %v", len(retired), freezes, slowest)
}

// stream is numbered writes on their way from one store to the reference server.
// They all contest one field and claim version 0, so a bad rebase is a conflict.
type stream struct {
	t        *testing.T
	random   *rand.Rand
	dir      string
	server   *httptest.Server
	requests atomic.Int64
	accepted []bool // by number
}

func newStream(t *testing.T) *stream {
	backend, err := server.Open(t.Context(), server.Config{
		DB: filepath.Join(t.TempDir(), "server.db"), Authenticate: server.BearerTokens(map[string]string{"token": "ana"}),
	})
	require.NoError(t, err)
	s := &stream{t: t, random: rand.New(rand.NewPCG(1, 2)), dir: t.TempDir()}
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		s.server.Close()
		assert.NoError(t, backend.Close())
	})
	return s
}

type child struct {
	t        *testing.T
	cmd      *exec.Cmd
	requests *json.Encoder
	replies  *json.Decoder
}

func (s *stream) spawn() *child {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1"), os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	require.NoError(s.t, errors.Join(inErr, outErr, cmd.Start()))
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &child{s.t, cmd, json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

// ask returns an error if the child has died. A refusal fails the test.
func (c *child) ask(req adapter.Request) (reply adapter.Reply, err error) {
	if err = c.requests.Encode(req); err == nil {
		err = c.replies.Decode(&reply)
	}
	require.Empty(c.t, reply.Error)
	return reply, err
}

func (s *stream) start(c *child) error {
	_, err := c.ask(adapter.Request{
		Op: adapter.OpStart, URL: s.server.URL, Dir: s.dir, User: "ana", Token: "token",
		Timing: &adapter.Timing{RetryMinMS: 20, RetryMaxMS: 200, TimeoutMS: 10_000},
	})
	return err
}

func (s *stream) write(c *child) error {
	n := len(s.accepted)
	_, err := c.ask(adapter.Request{
		Op: adapter.OpWrite, Write: fmt.Sprint(n), Entity: fmt.Sprint("shipment-", n%5), Type: "shipment.collected",
		Payload: fmt.Appendf(nil, `{"n":%d}`, n), Version: new(int64(0)),
	})
	s.accepted = append(s.accepted, err == nil)
	return err
}

func (s *stream) awaitEmpty(c *child) {
	for deadline := time.Now().Add(watchdog); ; <-time.After(10 * time.Millisecond) { // status is all the protocol offers
		status, err := c.ask(adapter.Request{Op: adapter.OpStatus})
		require.NoError(s.t, err)
		require.Empty(s.t, status.Attention)
		if len(status.Pending) == 0 {
			return
		}
		require.True(s.t, time.Now().Before(deadline), "still pending: %v", status.Pending)
	}
}

func (s *stream) judge(c *child) {
	s.awaitEmpty(c)
	attempts := s.requests.Load()
	req, err := http.NewRequest(http.MethodGet, s.server.URL+"/v1/mutations", nil)
	require.NoError(s.t, err)
	req.Header.Set("Authorization", "Bearer token")
	resp, err := s.server.Client().Do(req)
	require.NoError(s.t, err)
	defer resp.Body.Close()
	var effects []struct {
		Entity  string
		Payload struct{ N int }
	}
	require.NoError(s.t, json.NewDecoder(resp.Body).Decode(&effects))
	require.NotEmpty(s.t, effects)

	applied, next := map[int]bool{}, map[string]int{}
	for _, effect := range effects {
		n := effect.Payload.N
		require.False(s.t, applied[n], "write %d was applied twice", n)
		require.GreaterOrEqual(s.t, n, next[effect.Entity], "write %d is out of order", n)
		applied[n], next[effect.Entity] = true, n+1
	}
	for n, accepted := range s.accepted {
		require.True(s.t, applied[n] || !accepted, "write %d was lost", n)
	}
	s.t.Logf("%d writes offered, %d applied, in %d attempts", len(s.accepted), len(effects), attempts)
}
