package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/reference/server"
)

// process is a real `deadzone serve`.
type process struct {
	cmd      *exec.Cmd
	log      io.Reader
	url      string
	replaced chan struct{}
}

func launch(t *testing.T, db, notifyURL string) *process {
	cmd := exec.Command(os.Args[0], "serve", "--port=0", "--token=ana=ana", "--db", db, "--notify-url", notifyURL, "--notify-timeout=2s")
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	p := &process{cmd: cmd, log: log, replaced: make(chan struct{})}
	t.Cleanup(p.kill)
	return p
}

func (p *process) ready(t *testing.T) *process {
	var said strings.Builder
	for lines := bufio.NewScanner(p.log); p.url == "" && lines.Scan(); {
		fmt.Fprintln(&said, lines.Text())
		if found := regexp.MustCompile(`msg=serving url=(\S+)`).FindStringSubmatch(lines.Text()); found != nil {
			p.url = found[1]
		}
	}
	require.NotEmpty(t, p.url, said.String())
	go func() { _, _ = io.Copy(io.Discard, p.log) }()
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// stream is several writers, each retrying its write until it is acknowledged.
type stream struct {
	target            atomic.Pointer[process]
	acked             chan struct{}
	retries, replayed atomic.Int64
}

// write returns the receipts of the writes that it made, in order.
func (s *stream) write(ctx context.Context, t *testing.T, entity string) (receipts []string) {
	client := &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	for retrying := false; (retrying || ctx.Err() == nil) && t.Context().Err() == nil; {
		n, target := len(receipts), s.target.Load()
		body := fmt.Sprintf(`{"entity":%q,"type":"t","payload":{"n":%d},"entityVersion":%[2]d}`, entity, n)
		got, err := exchange(client, request("ana", "POST", target.url+"/v1/mutations", fmt.Sprint(entity, "-", n), body))
		if retrying = err != nil || got.status >= 500; retrying {
			s.retries.Add(1)
			resume := time.After(5 * time.Millisecond)
			if err != nil {
				resume = nil
			}
			select {
			case <-resume:
			case <-target.replaced:
			case <-t.Context().Done():
			}
			continue
		}
		if !assert.Equal(t, http.StatusCreated, got.status, got.body) {
			return receipts
		}
		receipts = append(receipts, got.get("receipt"))
		if got.header.Get("Idempotent-Replayed") != "" {
			s.replayed.Add(1)
		}
		select {
		case s.acked <- struct{}{}:
		default:
		}
	}
	return receipts
}

func (s *stream) awaitAcks(t *testing.T, n int) {
	for range n {
		select {
		case <-s.acked:
		case <-time.After(time.Minute):
			t.Fatal("the writes have stopped")
		}
	}
}

func testKills(t *testing.T, kills int) {
	t.Run("sqlite", func(t *testing.T) { killDuringWrites(t, filepath.Join(t.TempDir(), "db"), kills, func(int) {}) })
	t.Run("postgres", func(t *testing.T) {
		cluster := testenv.StartPostgres(t)
		killDuringWrites(t, cluster.Database(t), kills, func(round int) {
			switch round % 10 {
			case 1:
				cluster.Crash(t)
			case 6:
				cluster.Restart(t)
			}
		})
	})
}

func killDuringWrites(t *testing.T, db string, kills int, upsetDatabase func(round int)) {
	random := rand.New(rand.NewPCG(1, uint64(kills)))
	p := newProvider()
	notifyURL := p.listen(t)
	s := &stream{acked: make(chan struct{})}
	s.target.Store(launch(t, db, notifyURL).ready(t))

	ctx, finish := context.WithCancel(t.Context())
	defer finish()
	var writers sync.WaitGroup
	t.Cleanup(writers.Wait)
	receipts := make([][]string, 8)
	for i := range receipts {
		writers.Go(func() { receipts[i] = s.write(ctx, t, fmt.Sprint("e", i)) })
	}
	for round := range kills {
		s.awaitAcks(t, 1)
		upsetDatabase(round)
		s.awaitAcks(t, 1+random.IntN(20))
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond) // where the kill lands
		s.target.Load().kill()
		if round%4 == 0 { // and once more, while it starts and recovers
			starting := launch(t, db, notifyURL)
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
			starting.kill()
		}
		close(s.target.Swap(launch(t, db, notifyURL).ready(t)).replaced)
	}
	finish()
	writers.Wait()

	w := open(t, server.Config{DB: db})
	for i, acknowledged := range receipts {
		var stored []string
		for _, receipt := range gjson.Get(w.read("ana", fmt.Sprint("/v1/mutations?entity=e", i)).body, "#.receipt").Array() {
			stored = append(stored, receipt.Str)
		}
		assert.Equal(t, acknowledged, stored)
	}
	states := map[server.NotificationState]int{}
	for _, notification := range w.settled() {
		states[notification.State]++
		possible := map[server.NotificationState][]int{server.Delivered: {1}, server.Unknown: {0, 1}}
		assert.Contains(t, possible[notification.State], len(p.bodies(notification.ID)), "%+v", notification)
	}
	t.Logf("%d kills, %d retries, %d of them replays; notifications of the writes: %v", kills, s.retries.Load(), s.replayed.Load(), states)
}

func TestKillsLoseAndDuplicateNothing(t *testing.T) { testKills(t, 8) }

func TestKilledMidNotification(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		t.Parallel()
		db, p := newDatabase(t), newProvider(silent)
		notifyURL := p.listen(t)
		first := launch(t, db, notifyURL).ready(t)
		_, err := exchange(http.DefaultClient, request("ana", "POST", first.url+"/v1/mutations", "k", collected))
		require.NoError(t, err)
		w := open(t, server.Config{DB: db})
		id := w.notifications("")[0].ID
		require.Eventually(t, func() bool { return p.bodies(id) != nil }, time.Minute, time.Millisecond)
		first.kill()

		second := launch(t, db, notifyURL).ready(t)
		assert.Equal(t, server.Unknown, w.settled()[0].State)
		require.NoError(t, second.cmd.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, second.cmd.Wait())
		assert.Len(t, p.bodies(id), 1)
	})
}
