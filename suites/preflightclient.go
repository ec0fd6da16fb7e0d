package suites

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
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
	saved, err := r.landCleanWrites(&c)
	if err != nil && !errors.Is(err, errBuggy) {
		return c, err
	}
	if _, err := r.look(); err != nil {
		return c, err
	}
	if len(saved) == 0 {
		return c, nil
	}
	if err := r.calibrate(&c, saved); err != nil {
		return c, err
	}
	if err := r.checkUndeclaredBatches(saved[0]); err != nil || !twoUsers || !slices.Contains(c.can, adapter.CanUsers) {
		return c, err
	}
	c.viewers = []scenarios.User{scenarios.Ana, scenarios.Ben}
	if err := r.step(0, scenarios.Step{SignIn: scenarios.Ben}); err != nil {
		return c, err
	}
	l, err := r.landOnce(scenarios.Write{Name: "ben"})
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

// landCleanWrites returns the writes that were saved, even if it ends in errBuggy.
func (r *clientRun) landCleanWrites(c *calibration) (saved []landed, _ error) {
	own := r.suite.target.Server.Traits().Wire == OwnWire
	for i, w := range cleanWrites {
		// Our own servers' probes are in order, so two writes to an entity tell all there is to learn.
		if w.entity == cleanWrites[0].entity && (i > 0 && (r.cfg.Key.Natural || c.onePerEntity) || i > 1 && !own) {
			continue
		}
		l, err := r.landOnce(scenarios.Write{Name: w.name, Entity: w.entity})
		if err != nil {
			return saved, err
		}
		c.lookups = !l.attempt.Reads()
		reused := l.key() != "" && slices.ContainsFunc(saved, func(earlier landed) bool { return earlier.key() == l.key() })
		switch meaning := l.attempt.Server.Meaning; {
		case reused:
			return saved, cmp.Or(r.checkNatural(l), errBuggy)
		case meaning == dialect.Saved:
			saved = append(saved, l)
		case i > 0 && (!own || meaning == dialect.Conflicted):
			return saved, errBuggy
		case i == 1 && meaning == dialect.Rejected:
			c.onePerEntity = true
		default:
			return saved, r.explainRefusal(l)
		}
	}
	return saved, nil
}

// carried is the write as its attempt carried it.
func (l landed) carried() dialect.Write {
	return l.attempt.Writes[slices.IndexFunc(l.attempt.Writes, func(w fakeserver.Write) bool { return w.Tracer == l.Tracer })].Write
}

func (l landed) key() string { return l.carried().Key }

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
		return l, r.errUnanswered(s)
	case l.attempt.ID == 0:
		return l, r.explainSilence(l.Write)
	case l.attempt.Forwarded.IsZero() && len(l.attempt.Writes) > 1:
		return l, errBuggy // it came with a write that had been acknowledged, and got that one's reply
	case l.attempt.Server == nil:
		return l, cmp.Or(r.serverFailure(), fmt.Errorf("the server gave no reply to a clean write, %s %s: is it running at %s?",
			l.attempt.Method, pathOf(l.attempt.URL), r.servers[scenarios.TheServer].URL()))
	}
	return l, cmp.Or(r.checkBatchPath(l), r.checkKey(l))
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

// explainRefusal says what to change when the server turns a clean write away.
func (r *clientRun) explainRefusal(l landed) error {
	a, wire := l.attempt, r.suite.target.Server.Traits().Wire
	what := fmt.Sprintf("the client's clean write, %s %s, was answered %s", a.Method, pathOf(a.URL), describeReply(a.Server))
	status := a.Server.Status
	misdirected := status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusUnsupportedMediaType
	switch keyless := l.key() == "" && !r.cfg.Key.None; {
	case a.Server.Meaning == dialect.Unauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s\nSend the token that start gives, in any header. For a server of your own, give its real credentials under server.users", what)
	case keyless && a.Server.Meaning == dialect.Rejected && !misdirected:
		return errBuggy
	case wire == ReferenceWire:
		return fmt.Errorf("%s\nThat is the reference server, which takes POST /v1/mutations with entity, type and payload. "+
			"To keep your own protocol, set server.command, server.url or server.stand_in in deadzone.yaml", what)
	case misdirected && !r.cfg.Client.Own():
		return fmt.Errorf("%s\nThe config names no client, and the reference outbox speaks only the reference wire. Give client.command, or run only server scenarios", what)
	}
	return fmt.Errorf("%s\nHave the adapter turn a write into a request that this server accepts. If that reply is its success, list it under statuses.saved", what)
}
