package server_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/internal/pipenet"
	"github.com/deadzone/deadzone/reference/server"
)

// Replies of the provider that are no status.
const (
	hangUp = -1
	silent = -2
)

// provider gives its replies in turn, and then 200s.
type provider struct {
	mu      sync.Mutex
	replies []int
	heard   map[string][]string // bodies by key
}

func newProvider(replies ...int) *provider {
	return &provider{replies: replies, heard: map[string][]string{}}
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	key, status := strings.Trim(r.Header.Get("Idempotency-Key"), `"`), http.StatusOK
	p.mu.Lock()
	p.heard[key] = append(p.heard[key], string(body))
	if len(p.replies) > 0 {
		status, p.replies = p.replies[0], p.replies[1:]
	}
	p.mu.Unlock()
	switch status {
	case hangUp:
		panic(http.ErrAbortHandler)
	case silent:
		<-r.Context().Done()
	default:
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}
}

func (p *provider) bodies(id string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heard[id]
}

func (p *provider) listen(t *testing.T) (url string) {
	listening := httptest.NewServer(p)
	t.Cleanup(listening.Close)
	return listening.URL
}

func (w *world) notifications(state server.NotificationState) (all []server.Notification) {
	for notification, err := range w.Notifications(w.Context(), state) {
		assert.NoError(w, err)
		all = append(all, notification)
	}
	return all
}

// settled waits until no notification is pending, and returns them all.
func (w *world) settled() []server.Notification {
	w.Helper()
	require.Eventually(w, func() bool { return w.notifications(server.Pending) == nil }, time.Minute, 5*time.Millisecond)
	return w.notifications("")
}

var notificationContract = map[string]func(t *testing.T, db string){
	"each outcome is told truly": func(t *testing.T, db string) {
		p := newProvider(202, 422, 503, 307, hangUp)
		// A pooled connection is what would let net/http resend after the hang-up.
		pooled := &http.Transport{}
		defer pooled.CloseIdleConnections()
		w := open(t, server.Config{DB: db, NotifyURL: p.listen(t), NotifyTimeout: time.Minute, NotifyTransport: pooled})
		for i := range 5 {
			saved := w.save("ana", collected)
			heard := p.bodies(w.settled()[i].ID)
			require.Len(t, heard, 1)
			assert.JSONEq(t, `["s1",{"crates":14}]`, gjson.Get(heard[0], "[entity,payload]").Raw)
			assert.NotContains(t, heard[0], saved.get("receipt"))
			assert.Equal(t, `["receipt","entity","version","savedAt"]`, saved.get("@keys"))
		}
		assert.Equal(t, `["delivered","failed","unknown","unknown","unknown"]`, w.read("ana", "/v1/mutations").get("#.notification"))
	},
	"one replica sends each notification": func(t *testing.T, db string) {
		p := newProvider()
		w := open(t, server.Config{DB: db, NotifyURL: p.listen(t), NotifyTimeout: time.Minute})
		race(w, 200, func(w *world, i int) reply {
			return w.post("ana", fmt.Sprint(i/2), fmt.Sprintf(`{"entity":"e%d","type":"t","payload":{}}`, i/2))
		})
		require.Len(t, w.settled(), 100)
		for _, notification := range w.settled() {
			assert.Len(t, p.bodies(notification.ID), 1)
		}
	},
	"an operator resolves what is unknown": func(t *testing.T, db string) {
		p := newProvider(500, 400)
		operator := open(t, server.Config{DB: db})
		open(t, server.Config{DB: db, NotifyURL: p.listen(t), NotifyTimeout: time.Minute})
		operator.save("ana", collected)
		id := operator.notifications(server.Disabled)[0].ID
		for _, step := range []struct{ decision, want server.NotificationState }{
			{server.Pending, server.Unknown},
			{server.Pending, server.Unknown}, // refused, but the first may have arrived
			{server.Failed, server.Failed},
			{server.Pending, server.Delivered},
		} {
			require.NoError(t, operator.ResolveNotification(t.Context(), id, step.decision))
			assert.Equal(t, step.want, operator.settled()[0].State)
		}
		assert.Len(t, p.bodies(id), 3)
		assert.ErrorContains(t, operator.ResolveNotification(t.Context(), id, server.Pending), "is delivered")
		assert.ErrorContains(t, operator.ResolveNotification(t.Context(), id, server.Disabled), "cannot be resolved as")
		assert.ErrorContains(t, operator.ResolveNotification(t.Context(), "nothing", server.Failed), "no notification has")
	},
}

func servePipes(t *testing.T, handler http.Handler) http.RoundTripper {
	web := &http.Server{Handler: handler}
	t.Cleanup(func() { web.Close() })
	return &http.Transport{DialContext: pipenet.Serve(web).Dial}
}

// inVirtualTime runs test on a server whose provider has a second to answer.
func inVirtualTime(t *testing.T, p *provider, resends int, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, open(t, server.Config{
			DB: filepath.Join(t.TempDir(), "db"), NotifyURL: "http://127.0.0.1", NotifyTransport: servePipes(t, p),
			NotifyTimeout: time.Second, NotifyResends: resends,
		}))
	})
}

func TestSilenceIsUnknownAndHoldsNothingUp(t *testing.T) {
	p := newProvider(silent)
	inVirtualTime(t, p, 0, func(t *testing.T, w *world) {
		client := &http.Client{Transport: servePipes(t, w)}
		for _, key := range []string{"a", "b", "a"} {
			got, err := exchange(client, request("ana", "POST", "http://127.0.0.1/v1/mutations", key, collected))
			require.NoError(t, err)
			assert.Equal(t, http.StatusCreated, got.status)
			synctest.Wait()
		}
		assert.Equal(t, `["pending","delivered"]`, w.read("ana", "/v1/mutations").get("#.notification"))
		time.Sleep(time.Minute)
		assert.Equal(t, `["unknown","delivered"]`, w.read("ana", "/v1/mutations").get("#.notification"))
		assert.Len(t, p.bodies(w.notifications(server.Unknown)[0].ID), 1)
	})
}

func TestReplicasInVirtualTime(t *testing.T) {
	inVirtualTime(t, newProvider(), 0, func(t *testing.T, w *world) {
		for _, got := range race(w, 40, func(w *world, i int) reply { return w.post("ana", fmt.Sprint(i/4), collected) }) {
			assert.Equal(t, http.StatusCreated, got.status)
		}
		time.Sleep(time.Minute)
		assert.Len(t, w.notifications(server.Delivered), 10)
	})
}

func TestResendsToAProviderThatDropsRepeats(t *testing.T) {
	for _, c := range []struct {
		replies []int
		sends   int
		want    server.NotificationState
	}{
		{[]int{silent, 200}, 2, server.Delivered},
		{[]int{500, 409, 500}, 3, server.Unknown},
		{[]int{400}, 1, server.Failed},
	} {
		p := newProvider(c.replies...)
		inVirtualTime(t, p, 2, func(t *testing.T, w *world) {
			w.save("ana", collected)
			time.Sleep(time.Minute)
			got := w.notifications("")[0]
			assert.Equal(t, c.want, got.State)
			assert.Len(t, p.bodies(got.ID), c.sends)
		})
	}
}

func TestCloseWaitsForASend(t *testing.T) {
	inVirtualTime(t, newProvider(silent), 0, func(t *testing.T, w *world) {
		w.save("ana", collected)
		synctest.Wait()
		require.NoError(t, w.Close())
		assert.Contains(t, w.replica().notifications(server.Unknown)[0].Detail, "no answer")
	})
}

func TestUnreachableProviderIsADefiniteFailure(t *testing.T) {
	dir := t.TempDir()
	w := open(t, server.Config{
		DB: filepath.Join(dir, "db"), NotifyURL: "http://127.0.0.1/hook?secret=hunter2", NotifyTimeout: time.Minute,
		NotifyTransport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", filepath.Join(dir, "absent"))
		}},
	})
	w.save("ana", collected)
	got := w.settled()[0]
	assert.Equal(t, server.Failed, got.State)
	assert.NotContains(t, got.Detail, "hunter2")
}
