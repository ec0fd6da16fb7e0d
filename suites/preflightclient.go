package suites

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
)

// errBuggy ends a preflight early: a clean write went wrong through a bug, which
// the scenarios will give a verdict on, and not through the set-up.
var errBuggy = errors.New("a clean write shows a bug")

// preflight makes clean writes through the client. twoUsers asks it to prove the second user too.
func (r *clientRun) preflight(twoUsers bool) (calibration, error) {
	c := calibration{clientName: r.greeting.Name, can: r.greeting.Can}
	var saved []landed
	for i, w := range cleanWrites {
		if w.entity == cleanWrites[0].entity && i > 0 && (r.cfg.Key.Natural || c.onePerEntity) {
			continue
		}
		l, err := r.landOnce(scenarios.Write{Name: w.name, Entity: w.entity})
		if errors.Is(err, errBuggy) {
			break
		}
		refused := err == nil && !l.attempt.Saved()
		switch {
		case refused && i > 0 && r.suite.target.Server.Traits().Wire != OwnWire:
		case refused && i == 1 && l.attempt.Server.Meaning == dialect.Rejected:
			c.onePerEntity = true
		case refused:
			err = r.explainRefusal(l.attempt)
		case err == nil:
			saved = append(saved, l)
		}
		if errors.Is(err, errBuggy) {
			break
		} else if err != nil {
			return c, err
		}
	}
	if _, err := r.look(); err != nil {
		return c, err
	}
	if len(saved) == 0 {
		return c, nil
	}
	if err := r.calibrate(&c, saved); err != nil || !twoUsers || !slices.Contains(c.can, adapter.CanUsers) {
		return c, err
	}
	c.viewers = []scenarios.User{scenarios.Ana, scenarios.Ben}
	if err := r.step(0, scenarios.Step{SignIn: scenarios.Ben}); err != nil {
		return c, err
	}
	l, err := r.landOnce(scenarios.Write{Name: "p7"})
	switch {
	case errors.Is(err, errBuggy):
		return c, nil
	case err != nil:
		return c, err
	case !l.attempt.Saved():
		return c, fmt.Errorf("the server answered the second user's clean write with %s; check server.users", describeReply(l.attempt.Server))
	case l.attempt.Token == nil || l.attempt.Token.User != string(scenarios.Ben):
		return c, nil
	}
	return c, r.findViewers(&c, saved[len(saved)-1].Write, l.Write)
}

// landOnce has the client make a write, and lets only its first attempt reach the
// server. Later ones get a copy of that reply, so that a client which sends
// twice cannot be taken for a probe which shows twice.
func (r *clientRun) landOnce(w scenarios.Write) (landed, error) {
	tracer := r.tracer(w.Name)
	err := r.fake.Script(fakeserver.Fault{Write: tracer, Do: fakeserver.DoOnlyOnce, Times: fakeserver.Always})
	if err = cmp.Or(err, r.write(w)); err != nil {
		return landed{}, err
	}
	var l landed
	s := r.clients[scenarios.TheClient]
	_, err = r.await(func() (bool, time.Duration, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		l.Write = new(*r.byName[w.Name])
		if attempts := r.attemptsOf[tracer]; len(attempts) > 0 {
			l.attempt = r.h.Attempts[attempts[0]]
		}
		return l.attempt.Reply != nil && !s.busy() || l.Refusal != "" && l.attempt.ID == 0, 0, nil
	})
	switch {
	case err != nil:
		return l, err
	case l.Answered.IsZero():
		return l, fmt.Errorf(`the adapter did not answer write: no line of JSON with "re":%d came on its stdout within %s`, s.seq, r.patience())
	case l.attempt.ID == 0:
		return l, r.explainSilence(l.Write)
	case l.attempt.Server == nil:
		return l, cmp.Or(r.serverFailure(), fmt.Errorf("the server gave no reply to a clean write, %s %s", l.attempt.Method, pathOf(l.attempt.URL)))
	}
	return l, r.checkKey(l.attempt)
}

func pathOf(uri string) string {
	path, _, _ := strings.Cut(uri, "?")
	return path
}

// explainSilence says why no request carried a write's tracer.
func (r *clientRun) explainSilence(w *history.Write) error {
	attempts := r.snapshot().Attempts
	if slices.ContainsFunc(attempts, func(a history.Attempt) bool { return a.Kind == fakeserver.KindWrite }) {
		return errBuggy
	}
	for _, a := range attempts {
		if a.Unreadable != "" {
			return fmt.Errorf("the body of the client's %s %s cannot be read: %s", a.Method, pathOf(a.URL), a.Unreadable)
		}
		if a.Kind == fakeserver.KindOther && a.Method != http.MethodGet && a.Method != http.MethodHead && a.Method != http.MethodOptions {
			return fmt.Errorf("the client sent %s %s, but the write's tracer is not in its URL or body: "+
				"have the adapter pass on the payload, or at least its note, as text that is not encrypted or in base64", a.Method, pathOf(a.URL))
		}
	}
	if w.Refusal != "" {
		return fmt.Errorf("the adapter refused a clean write, and sent nothing: %s", w.Refusal)
	}
	return errBuggy
}

var keyLike = regexp.MustCompile(`(?i)idempoten|dedup|^(x-)?(request|mutation|operation|client-?request)[-_]?(id|key)$|^key$`)

// checkKey tells a key that travels somewhere else, which is a matter of
// set-up, from no key at all, which is a verdict.
func (r *clientRun) checkKey(a history.Attempt) error {
	if a.Writes[0].Key != "" || r.cfg.Key.None {
		return nil
	}
	tree, _ := dialect.ParseJSON([]byte(a.Writes[0].Content))
	fields, _ := tree.(map[string]any)
	target, _ := url.Parse(a.URL)
	body := "json"
	if contentType := a.Header.Get("Content-Type"); strings.Contains(contentType, "form") {
		body = "form"
	}
	for _, place := range []struct {
		setting string
		names   []string
	}{
		{"header", slices.Sorted(maps.Keys(a.Header))},
		{body, slices.Sorted(maps.Keys(fields))},
		{"query", slices.Sorted(maps.Keys(target.Query()))},
	} {
		for _, name := range place.names {
			if keyLike.MatchString(name) && (place.setting != "header" || a.Header.Get(name) != "") {
				return fmt.Errorf("the client's write has no key in %s, but it has %s: set key: {%s: %s} in deadzone.yaml, or key: none if that is no key",
					r.h.Terms.KeyPlace, name, place.setting, name)
			}
		}
	}
	return nil
}

// explainRefusal says what to change when the server turns a clean write away.
func (r *clientRun) explainRefusal(a history.Attempt) error {
	what := fmt.Sprintf("the client's clean write, %s %s, was answered %s", a.Method, pathOf(a.URL), describeReply(a.Server))
	switch status := a.Server.Status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s\nSend the token that start gives, as in Authorization: Bearer. For a server of your own, give its real credentials under server.users", what)
	case status == http.StatusBadRequest && a.Writes[0].Key == "" && !r.cfg.Key.None:
		return errBuggy
	case r.suite.target.Server.Traits().Wire == ReferenceWire:
		return fmt.Errorf("%s\nThat is the reference server, which takes POST /v1/mutations with entity, type and payload. "+
			"To keep your own protocol, set server.command, server.url or server.stand_in in deadzone.yaml", what)
	}
	return errors.New(what)
}
