package browser

import (
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mxschmitt/playwright-go"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
)

//go:embed page.js
var pageScript string

// profile is one scenario's storage and tabs. A scenario that disturbs its client
// has a browser of its own and a profile on disk. Any other has a private
// context in the shared browser.
type profile struct {
	client *client
	driver *driver
	place  suites.Place
	name   string

	clockOffsetMS atomic.Int64
	skips         skips

	mu        sync.Mutex
	own       *process // nil when it shares a browser, or its own is dead
	context   playwright.BrowserContext
	tabs      []*tab
	launches  int
	offline   bool
	discarded bool
}

func newProfile(c *client, d *driver, place suites.Place) *profile {
	return &profile{client: c, driver: d, place: place, name: rand.Text()[:8]}
}

func (p *profile) openTab() (suites.ClientInstance, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.discarded {
		return nil, errClosed
	}
	if p.context == nil {
		if err := p.open(); err != nil {
			return nil, err
		}
	}
	t, err := newTab(p, p.context)
	if err != nil {
		return nil, err
	}
	p.tabs = append(p.tabs, t)
	return t, nil
}

func (p *profile) open() (err error) {
	if p.place.Disturbed {
		if p.own, err = p.driver.launch(p.name, syncTriesWhenRelaunched); err != nil {
			return err
		}
		p.context = p.own.context
	} else {
		shared, err := p.driver.shared()
		if err != nil {
			return err
		}
		if p.context, err = shared.context.Browser().NewContext(); err != nil {
			return err
		}
	}
	p.launches++
	p.offline = false
	p.context.OnConsole(p.logConsole)
	p.context.OnWebError(func(thrown playwright.WebError) { fmt.Fprintf(p.place.Log, "uncaught: %s\n", describe(thrown.Error())) })
	p.context.On("serviceworker", p.adopt)
	return p.startTrace()
}

func (p *profile) logConsole(message playwright.ConsoleMessage) {
	line := message.Text()
	if p.skips.note(line) {
		return
	}
	if at := message.Location(); at != nil && strings.HasPrefix(line, "Failed to load resource") {
		if strings.HasSuffix(at.URL, "/favicon.ico") {
			return
		}
		line += ": " + at.URL
	}
	if kind := message.Type(); kind != "log" {
		line = kind + ": " + line
	}
	fmt.Fprintln(p.place.Log, line)
}

// describe gives an exception's stack, which holds its message, where it has one.
func describe(err error) string {
	if thrown, ok := errors.AsType[*playwright.Error](err); ok && thrown.Stack != "" {
		return thrown.Stack
	}
	return firstLine(err)
}

// script installs page.js in a page or a worker, or brings its settings up to date.
func (p *profile) script(offline bool) string {
	settings, _ := json.Marshal(map[string]any{ // plain values always encode
		"clockOffsetMs": p.clockOffsetMS.Load(), "skipUpToMs": p.client.settings.SkipWaitsMS, "skippedWaitMs": config.SkippedWaitMS,
		"skippedBeforeMs": p.skips.totalMS(), "skippedMark": skippedMark, "offline": offline, "mayFreeze": p.place.Disturbed,
	})
	return fmt.Sprintf("%s\ndeadzoneDriver.configure(%s);", pageScript, settings)
}

// adopt gives a new worker the page's clock. Playwright cannot run a script in one ahead of its own.
func (p *profile) adopt(worker playwright.Worker) {
	go func() { _, _ = worker.Evaluate(p.script(false)) }() // a worker may end at any time
}

func (p *profile) setOffline(offline bool) error {
	p.mu.Lock()
	context, same := p.context, p.offline == offline
	p.offline = offline
	p.mu.Unlock()
	if same || context == nil {
		return nil
	}
	return context.SetOffline(offline)
}

// forget takes a tab out of the profile, and reports whether it was the last.
func (p *profile) forget(t *tab) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tabs = slices.DeleteFunc(p.tabs, func(other *tab) bool { return other == t })
	return len(p.tabs) == 0
}

// shut kills the profile's own browser, or closes its part of the shared one.
func (p *profile) shut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own != nil {
		p.own.kill()
	} else if context := p.context; context != nil {
		endWith(func() error { return context.Close() })
	}
	p.own, p.context, p.tabs = nil, nil, nil
}

func (p *profile) discard() {
	p.mu.Lock()
	p.discarded = true
	p.mu.Unlock()
	p.shut()
	os.RemoveAll(p.driver.scratch.path(p.name))
}
