package browser

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mxschmitt/playwright-go"
)

// tab is one instance of the client.
type tab struct {
	profile  *profile
	context  playwright.BrowserContext
	page     playwright.Page
	devtools playwright.CDPSession // nil unless the browser is Chromium
	// life ends with the page, and its cause says how.
	life  context.Context
	end   context.CancelCauseFunc
	threw chan struct{} // closed at the first uncaught exception
	// can is what the page itself listed in its reply to start.
	can []string
}

func newTab(p *profile, browser playwright.BrowserContext) (*tab, error) {
	page, err := browser.NewPage()
	if err != nil {
		return nil, err
	}
	t := &tab{profile: p, context: browser, page: page, threw: make(chan struct{})}
	t.life, t.end = context.WithCancelCause(context.Background())
	page.OnCrash(func(playwright.Page) { t.end(errors.New("the page crashed")) })
	page.OnClose(func(playwright.Page) { t.end(errors.New("the page was closed")) })
	threw := sync.OnceFunc(func() { close(t.threw) })
	page.OnPageError(func(error) { threw() })
	page.OnWorker(p.adopt)
	if p.driver.isChromium() {
		t.devtools, err = browser.NewCDPSession(page)
	}
	return t, err
}

func (t *tab) Err() error { return context.Cause(t.life) }

// Kill sends the whole browser SIGKILL, unless another instance lives in it.
func (t *tab) Kill() {
	if t.profile.forget(t) {
		t.profile.shut()
	} else {
		t.CrashTab()
	}
}

func (t *tab) CloseTab() {
	t.profile.forget(t)
	endWith(func() error { return t.page.Close() })
}

func (t *tab) CrashTab() {
	if t.devtools == nil {
		t.profile.shut()
		return
	}
	go func() { _, _ = t.devtools.Send("Page.crash", nil) }() // it is never answered
	awaitEnd(t.life.Done())
	t.CloseTab()
}

// Freeze stops the page's script in the debugger, as the lifecycle's own
// freezing has no effect on a page that is being driven.
func (t *tab) Freeze() {
	if t.devtools == nil {
		t.fail("frozen", errors.New("only Chromium can freeze a page"))
		return
	}
	paused := make(chan struct{})
	t.devtools.Once("Debugger.paused", func(map[string]any) { close(paused) })
	go func() {
		_, err := t.devtools.Send("Debugger.enable", nil)
		if err == nil {
			_, err = t.devtools.Send("Runtime.evaluate", map[string]any{"expression": "deadzoneDriver.freeze()"})
		}
		t.fail("frozen", err)
	}()
	select {
	case <-paused:
	case <-t.life.Done():
	case <-time.After(endWait):
		t.fail("frozen", errors.New("its script never yields"))
	}
}

func (t *tab) Thaw() {
	if t.devtools == nil {
		return
	}
	_, err := t.devtools.Send("Debugger.disable", nil)
	t.fail("thawed", err)
}

// fail makes the scenario an error, since a step that did not happen must not pass.
func (t *tab) fail(what string, err error) {
	if err != nil {
		t.end(fmt.Errorf("the page could not be %s: %s", what, firstLine(err)))
	}
}

// endWait bounds each wait for a browser to end something, so that one which hangs cannot hang the run.
const endWait = 20 * time.Second

func awaitEnd(ended <-chan struct{}) {
	select {
	case <-ended:
	case <-time.After(endWait):
	}
}

// endWith closes something. That fails only if it is already gone.
func endWith(end func() error) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = end()
	}()
	awaitEnd(ended)
}
