package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mxschmitt/playwright-go"

	"github.com/deadzone/deadzone/suites/adapter"
)

// driverCan are the capabilities that every page has, since the browser applies them.
var driverCan = []string{adapter.CanNetwork, adapter.CanClock}

func (t *tab) Call(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	if req.ClockOffsetMS != nil {
		t.profile.clockOffsetMS.Store(*req.ClockOffsetMS)
	}
	if req.Op == adapter.OpStart {
		if err := t.load(ctx, !*req.Online); err != nil {
			return adapter.Reply{}, cmp.Or(t.Err(), err)
		}
	}
	reply, err := unlessDone(ctx, func() (adapter.Reply, error) { return t.perform(req) })
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the promise of window.deadzone.%s never settled, or the page hangs", req.Op)
	}
	if err != nil {
		return reply, cmp.Or(t.Err(), err)
	}
	reply.Re = req.Seq
	return reply, nil
}

func (t *tab) perform(req adapter.Request) (_ adapter.Reply, err error) {
	switch req.Op {
	case adapter.OpStart:
		return t.start(req)
	case adapter.OpNetwork:
		err = t.setOffline(!*req.Online)
	case adapter.OpClock:
		err = t.setClock()
	}
	// These operations are named as their capabilities are.
	if err != nil || slices.Contains(driverCan, req.Op) && !slices.Contains(t.can, req.Op) {
		return adapter.Reply{}, err
	}
	return t.ask(req)
}

// ask calls the page's function. Both ways it is JSON text, as it is for a child process.
func (t *tab) ask(req adapter.Request) (adapter.Reply, error) {
	request, err := json.Marshal(req)
	if err != nil {
		return adapter.Reply{}, err
	}
	evaluate := func(expression string) (any, error) { return t.page.Evaluate(expression) }
	if req.Op == adapter.OpWrite && t.devtools != nil {
		evaluate = t.evaluateAtOnce
	}
	answer, err := evaluate(fmt.Sprintf("deadzoneDriver.call(%s)", quote(request)))
	if err != nil {
		return adapter.Reply{}, errors.New(firstLine(err))
	}
	text, _ := answer.(string)
	return adapter.ParseReply(req.Op, []byte(text))
}

func quote(text []byte) []byte {
	quoted, _ := json.Marshal(string(text)) // a string always encodes
	return quoted
}

// evaluateAtOnce goes around the snapshot that a trace takes after each call. That would
// give a page time to store a write between saying that it is accepted and being killed.
func (t *tab) evaluateAtOnce(expression string) (any, error) {
	answer, err := unlessDone(t.life, func() (any, error) {
		return t.devtools.Send("Runtime.evaluate", map[string]any{"expression": expression, "awaitPromise": true})
	})
	if err != nil {
		return nil, err
	}
	outcome, _ := answer.(map[string]any)
	result, _ := outcome["result"].(map[string]any)
	if outcome["exceptionDetails"] != nil {
		return nil, fmt.Errorf("%v", result["description"])
	}
	return result["value"], nil
}

// load opens the page, and waits for it to set window.deadzone.
//
// An app that is launched offline comes from a cache, which this page need not have.
// So until start has answered, it can load its own files while it reads as offline.
func (t *tab) load(ctx context.Context, offline bool) error {
	address := t.profile.client.site.url
	_, err := unlessDone(ctx, func() (any, error) {
		if err := errors.Join(t.profile.setOffline(false), t.page.AddInitScript(playwright.Script{Content: new(t.profile.script(offline))})); err != nil {
			return nil, err
		}
		response, err := t.page.Goto(address.String(), playwright.PageGotoOptions{WaitUntil: playwright.WaitUntilStateCommit, Timeout: new(0.0)})
		if err == nil && response != nil && response.Status() >= http.StatusBadRequest {
			err = fmt.Errorf("its server answered %d", response.Status())
		}
		return nil, err
	})
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("the page %s did not load in time; if it is only slow, set client.timing.start_ms", address.Redacted())
	case err != nil:
		return fmt.Errorf("the page %s did not load: %s", address.Redacted(), strings.ReplaceAll(firstLine(err), address.String(), address.Redacted()))
	}
	return t.awaitAdapter(ctx)
}

func (t *tab) awaitAdapter(ctx context.Context) error {
	// A page that has thrown is probably broken, and the user is not kept for the whole of start_ms.
	const checksAfterThrow = 50
	for left, pause := checksAfterThrow, 5*time.Millisecond; t.Err() == nil; pause = min(2*pause, 100*time.Millisecond) {
		// An error here is a page that is reloading, as a dev server's may, or one that has ended.
		ready, _ := unlessDone(ctx, func() (any, error) { return t.page.Evaluate(`typeof window.deadzone?.start === "function"`) })
		if ready == true {
			return nil
		}
		select {
		case <-t.threw:
			if left--; left == 0 {
				return errors.New("the page threw an exception, and did not set window.deadzone")
			}
		default:
		}
		select {
		case <-ctx.Done():
			return errors.New("the page did not set window.deadzone to an object with a start function; if it is only slow, set client.timing.start_ms")
		case <-time.After(pause):
		}
	}
	return t.Err()
}

func (t *tab) start(req adapter.Request) (adapter.Reply, error) {
	reply, err := t.ask(req)
	if err != nil {
		return reply, err
	}
	t.can = slices.Clone(reply.Can)
	reply.Can = slices.Compact(slices.Sorted(slices.Values(slices.Concat(reply.Can, driverCan))))
	if !t.profile.driver.isChromium() {
		// Only Chromium can crash or freeze one tab of two.
		reply.Can = slices.DeleteFunc(reply.Can, func(capability string) bool { return capability == adapter.CanShared })
	}
	if !*req.Online {
		err = t.setOffline(true)
	}
	return reply, err
}

func (t *tab) setOffline(offline bool) error {
	if err := t.profile.setOffline(offline); err != nil {
		return err
	}
	_, err := t.page.Evaluate("offline => deadzoneDriver.setOffline(offline)", offline)
	return err
}

func (t *tab) setClock() error {
	const set = "clockOffsetMs => globalThis.deadzoneDriver?.configure({ clockOffsetMs })"
	offset := float64(t.profile.clockOffsetMS.Load())
	for _, worker := range slices.Concat(t.page.Workers(), t.context.ServiceWorkers()) {
		_, _ = worker.Evaluate(set, offset) // a worker may end at any time
	}
	_, err := t.page.Evaluate(set, offset)
	return err
}
