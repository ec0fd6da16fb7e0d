package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

// probe reads the effects into the history. viewers are the users whose views
// of the server, taken together, show each effect once.
func (w *world) probe(viewers []scenarios.User) error {
	h := w.snapshot()
	if !slices.ContainsFunc(h.Writes, func(write *history.Write) bool { return write.User == scenarios.Ben }) || len(viewers) == 0 {
		viewers = []scenarios.User{scenarios.Ana}
	}
	// With nothing sent there can be no effect, and a probe may not cope with a server that has no data yet.
	if !slices.ContainsFunc(h.Attempts, func(a history.Attempt) bool { return !a.Forwarded.IsZero() && len(a.Writes) > 0 }) {
		viewers = nil
	}
	var effects []string
	for _, user := range viewers {
		view, err := w.view(user)
		if err != nil {
			return err
		}
		effects = append(effects, view...)
	}
	w.record(func(h *history.History) { h.Effects, h.Probed = effects, w.now() })
	return nil
}

// view lists this world's tracers as the probe shows them to one user.
func (w *world) view(user scenarios.User) ([]string, error) {
	view, _, err := w.viewWithText(user)
	return view, err
}

func (w *world) viewWithText(user scenarios.User) (view []string, text []byte, err error) {
	if text, err = w.readProbe(user); err != nil {
		return nil, nil, cmp.Or(context.Cause(w.ctx), w.serverFailure(), fmt.Errorf("the effects probe failed: %w", err))
	}
	d := w.serverDialect()
	return d.Tracers(text), text, nil
}

func (w *world) readProbe(user scenarios.User) ([]byte, error) {
	effects := w.cfg.Server.Effects
	if effects.Command == "" {
		reply, err := w.fetch(user, config.Request{Method: http.MethodGet, Path: effects.Get}, nil)
		if err != nil {
			return nil, err
		}
		return reply.Body, checkWhole(reply)
	}

	server := w.servers[scenarios.TheServer]
	if server == nil {
		return nil, errors.New("the server is not running")
	}
	place, err := w.place(scenarios.TheServer)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(server.URL())
	if err != nil {
		return nil, err
	}
	var text []byte
	var readErr error
	var stderr tail
	p, err := Shell(effects.Command, w.cfg.Dir()).start(
		[]string{"PORT=" + base.Port(), "DEADZONE_DIR=" + place.Dir, "DEADZONE_URL=" + server.URL(), "DEADZONE_USER=" + string(user)},
		func(stdout io.Reader) {
			text, readErr = dialect.ReadBody(stdout)
			stdout.(io.Closer).Close() // a probe past the limit then dies of SIGPIPE
		}, &stderr)
	if err != nil {
		return nil, err
	}
	defer p.Kill()
	p.Stdin.Close()
	const probeWait = 30 * time.Second
	select {
	case <-p.Exited():
	case <-time.After(probeWait):
		return nil, fmt.Errorf("the command did not end within %s", probeWait)
	case <-w.ctx.Done():
		return nil, context.Cause(w.ctx)
	}
	if err := cmp.Or(readErr, p.Wait()); err != nil {
		return nil, errors.New(strings.Join(append([]string{err.Error()}, stderr.lines()...), "\n"))
	}
	return text, nil
}
