// Package browser runs a client that is a web page, in a real browser, through
// Playwright. docs/browser.md is its manual.
//
//	target, err := browser.WithPage(suites.Target{Config: cfg}, browser.Options{})
package browser

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
)

// Options are the settings that a config does not hold.
type Options struct {
	Headed bool // show the browser's windows
}

const (
	// A page needs some ten times the CPU of a small process, and its scenario waits for the rest of the time.
	scenariosPerCore = 4
	// A reply passes through three processes on its way to a page, and each may be kept waiting for a core.
	leastTimeoutMS = 1500
)

// WithPage returns the target with the page in its config as its client. Nothing
// starts until a scenario needs it, and everything ends when the suite is closed.
func WithPage(target suites.Target, options Options) (suites.Target, error) {
	cfg := &target.Config
	settings := cfg.Client.Browser
	if err := settings.Validate(); err != nil {
		return target, err
	}
	site, err := findSite(cfg.Client.Page, cfg.Dir())
	if err != nil {
		return target, err
	}
	settings.Engine = cmp.Or(settings.Engine, chromium)
	if settings.Path, err = findExecutable(settings, cfg.Dir()); err != nil {
		return target, err
	}
	c := &client{name: cfg.Client.Page, settings: settings, site: site, profiles: map[string]*profile{}}
	if site.folder == "" {
		c.name = site.url.Redacted()
	}
	if settings.Artifacts != "none" {
		c.artifacts = within(cfg.Dir(), cmp.Or(settings.Artifacts, "deadzone-artifacts"))
	}
	c.driver = sync.OnceValues(func() (*driver, error) { return c.start(options.Headed) })
	cfg.Client.Timing, target.Client = settings.Shorten(cfg.Client.Timing), c
	return target, nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

type client struct {
	name      string
	settings  config.Browser
	site      *site
	artifacts string // empty when none are kept
	driver    func() (*driver, error)

	mu       sync.Mutex
	profiles map[string]*profile // by Place.Dir
	started  *driver
	closed   bool
}

var errClosed = errors.New("the suite is closed")

func (c *client) Traits() suites.Traits {
	return suites.Traits{Name: c.name, Browser: true, Parallel: scenariosPerCore * runtime.GOMAXPROCS(0), TimeoutMS: leastTimeoutMS}
}

func (c *client) start(headed bool) (*driver, error) {
	d, err := startDriver(c.settings, c.site.host(), headed)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err = errClosed; !c.closed {
		err = c.site.serve()
	}
	if err != nil {
		return nil, errors.Join(err, d.stop())
	}
	c.started = d
	return d, nil
}

func (c *client) Launch(ctx context.Context, place suites.Place) (suites.ClientInstance, error) {
	return unlessDone(ctx, func() (suites.ClientInstance, error) {
		d, err := c.driver()
		if err != nil {
			return nil, err
		}
		return c.profile(ctx, d, place).openTab()
	})
}

// profile is the scenario's, which lasts until ctx ends.
func (c *client) profile(ctx context.Context, d *driver, place suites.Place) *profile {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.profiles[place.Dir]; p != nil {
		return p
	}
	p := newProfile(c, d, place)
	c.profiles[place.Dir] = p
	context.AfterFunc(ctx, func() {
		p.discard()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.profiles, place.Dir)
	})
	return p
}

// Close ends every browser, and removes every profile.
func (c *client) Close() error {
	c.mu.Lock()
	d := c.started
	c.started, c.closed = nil, true
	c.mu.Unlock()
	if d == nil {
		return nil
	}
	return errors.Join(d.stop(), c.site.close())
}

// unlessDone gives up on work when ctx ends, since Playwright's calls take no
// context. The work itself ends when its page or browser does.
func unlessDone[T any](ctx context.Context, work func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := work()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
