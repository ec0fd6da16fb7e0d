// Package demo serves the field dashboard behind a network that the viewer can
// break, beside the switches that break it and a timeline of what crossed.
//
//	dashboard ─► proxy ─► fakeserver ─► reference server ─► notification provider
//
// The dashboard's own files take that path too, so a reload while offline is real.
package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/proxy"
	"github.com/deadzone/deadzone/reference/server"
)

const (
	driver     = "ana"
	dispatcher = "office"

	// notifyTimeout is how long a viewer waits to see a notification become unknown.
	notifyTimeout = 2 * time.Second
)

// Demo is a running network and server. As an http.Handler it serves the panel.
type Demo struct {
	http.Handler

	link     *proxy.Proxy
	fake     *fakeserver.Fake
	provider *fakeserver.Fake
	office   office
	timeline *timeline
	closers  []func() error

	mu      sync.Mutex
	offline bool
}

// Start serves the pages that were built into webDir. The server starts from
// the same few shipments each time, and its data ends with Close.
func Start(ctx context.Context, webDir string) (*Demo, error) {
	for _, page := range []string{"dashboard", "panel"} {
		if _, err := os.Stat(filepath.Join(webDir, page, "index.html")); err != nil {
			return nil, fmt.Errorf("the %s is not built (run `npm ci && npm run build` in reference/web): %w", page, err)
		}
	}
	d := &Demo{timeline: newTimeline()}
	if err := d.start(ctx, webDir); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.Handler = d.panel(filepath.Join(webDir, "panel"))
	return d, nil
}

func (d *Demo) start(ctx context.Context, webDir string) error {
	dir, err := os.MkdirTemp("", "deadzone-demo-")
	if err != nil {
		return err
	}
	d.closers = append(d.closers, func() error { return os.RemoveAll(dir) })
	db := filepath.Join(dir, "server.db")

	if d.provider, err = d.startFake(fakeserver.Config{Observe: d.timeline.observeNotification}); err != nil {
		return err
	}
	// The office has a server of its own, with no provider, so that its edits
	// cannot use up a fault that was meant for the driver's notification.
	if d.office.server, err = d.openServer(ctx, dispatcher, server.Config{DB: db}); err != nil {
		return err
	}
	if err := d.office.planRoute(ctx); err != nil {
		return err
	}
	api, err := d.openServer(ctx, driver, server.Config{DB: db, NotifyURL: d.provider.URL(), NotifyTimeout: notifyTimeout})
	if err != nil {
		return err
	}

	site := http.NewServeMux()
	site.Handle("/v1/", api)
	site.Handle("/", http.FileServer(http.Dir(filepath.Join(webDir, "dashboard"))))
	d.fake, err = d.startFake(fakeserver.Config{Handler: site, Prepare: vouch, Observe: d.timeline.observePhone, JournalSize: 100})
	if err != nil {
		return err
	}
	// A new port is a new origin, so no queue from an earlier run meets this run's data.
	if d.link, err = proxy.Start(proxy.Config{Upstream: d.fake.Addr()}); err != nil {
		return err
	}
	d.closers = append(d.closers, d.link.Close)
	return nil
}

// vouch swaps the fake's token for the server's. Reads need none, so that it is
// always a write that meets an expired token.
func vouch(out *http.Request, a fakeserver.Attempt) {
	if a.Token != nil || a.Method == http.MethodGet {
		out.Header.Set("Authorization", "Bearer "+driver)
	}
}

func (d *Demo) startFake(config fakeserver.Config) (*fakeserver.Fake, error) {
	fake, err := fakeserver.Start(config)
	if err == nil {
		d.closers = append(d.closers, func() error { fake.Close(); return nil })
	}
	return fake, err
}

func (d *Demo) openServer(ctx context.Context, user string, config server.Config) (*server.Server, error) {
	config.Authenticate = server.BearerTokens(map[string]string{user: user})
	s, err := server.Open(ctx, config)
	if err == nil {
		d.closers = append(d.closers, s.Close)
	}
	return s, err
}

// DashboardURL is where the driver's phone finds the dashboard.
func (d *Demo) DashboardURL() string { return "http://" + d.link.Addr() + "/" }

// Close stops the network and the server, and removes their data.
func (d *Demo) Close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
