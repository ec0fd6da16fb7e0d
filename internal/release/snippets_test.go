package release

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/proxy/api"
	"github.com/deadzone/deadzone/reference/outbox"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/browser"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/deadzonetest"
)

// These hold the manual's Go blocks that no package's own example does.

func TestTheFakesSnippet(t *testing.T) {
	handler := http.NotFoundHandler()

	fake := fakeserver.NewTest(t, handler)
	fake.Script(fakeserver.DropReply(), fakeserver.Status(503))
	// Point the client at fake.URL(). The test fails by itself if a fault never fires.

	_, err := http.Post(fake.URL(), "", nil)
	require.Error(t, err)
	reply, err := http.Post(fake.URL(), "", nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	assert.Equal(t, http.StatusServiceUnavailable, reply.StatusCode)
}

func TestTheOutboxsSnippet(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer server.Close()
	var state string
	collect := func(ctx context.Context, dataDir, apiURL, token string, draw func(outbox.Record)) error {
		box, err := outbox.Open(ctx, outbox.Config{Dir: dataDir, URL: apiURL, User: "ana", Token: token})
		if err != nil {
			return err
		}
		defer box.Close()

		record, err := box.Append(ctx, outbox.Write{
			Entity:  "shipment-1",
			Type:    "shipment.collected",
			Payload: map[string]int{"crates": 14},
		})
		if err != nil {
			return err // tell the user that it was not saved
		}
		draw(record) // it is on disk, and record.State() is "pending"
		return nil
	}
	require.NoError(t, collect(t.Context(), t.TempDir(), server.URL, "token", func(r outbox.Record) { state = string(r.State()) }))
	assert.Equal(t, "pending", state)
}

type DebugToxic struct{ toxics.NoopToxic }

// These are only compiled: they need a fixed port, a browser, or minutes.
var _ = []any{
	func() {
		toxics.Register("debug", new(DebugToxic)) // github.com/Shopify/toxiproxy/v2/toxics
		log.Fatal(http.ListenAndServe("127.0.0.1:8474", api.New(api.Options{})))
	},
	func(t *testing.T) {
		cfg := config.Config{Client: config.Client{Page: "web/dist"}}
		target, err := browser.WithPage(suites.Target{Config: cfg}, browser.Options{})
		require.NoError(t, err)
		deadzonetest.Run(t, target)
	},
	func(t *testing.T, newAdapter func(*http.Client) adapter.Handler) {
		deadzonetest.Explore(t, deadzonetest.Simulation{
			Client: func(dial deadzonetest.Dial) adapter.Handler {
				return newAdapter(&http.Client{Transport: &http.Transport{DialContext: dial}})
			},
			Config: config.Config{Client: config.Client{Timing: config.ClientTiming{
				RetryMinMS: new(60_000), RetryMaxMS: new(600_000), TimeoutMS: new(30_000),
			}}},
			Runs: 2000,
			Out:  "testdata/found",
		})
	},
}
