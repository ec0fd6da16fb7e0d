package suites

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/proxy"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

// clientRun is one run of a client scenario. The client's requests cross the
// proxy and the fake on their way to the server.
type clientRun struct {
	*world
	calibration calibration
	timing      adapter.Timing
	serverLock  time.Duration // how long a server that the steps kill may keep a key locked
	fake        *fakeserver.Fake
	proxy       *proxy.Proxy

	clients     map[scenarios.Process]*session
	greeting    adapter.Reply // the first reply to start
	user        scenarios.User
	stalled     bool // the steps ended early
	linkDown    bool
	toldOffline bool
	clockOffset time.Duration
	toxics      []string                   // the names of those in force
	tracerFor   map[string]string          // by write
	payloads    map[string]json.RawMessage // by write
	versionOf   map[string]string          // by entity, as the server last told the office
	// At the last recorded look: how many writes and events there had been, and the shortest that the queue has been since.
	lookedAfter, fewestPending int
	missed                     []string // trouble that was scripted and never happened

	// The rest is guarded by world.mu.
	attemptsOf map[string][]int // by tracer: indexes into the history's attempts
	saved      map[string]bool
	sightings  map[sighting]int
	retryWaits map[string]int // by tracer: how many of the server's own Retry-Afters have been honoured
	refused    bool           // some write has been given a final refusal
	blocked    int            // connections that met the outage
	activity   mark           // the last time that anything happened to a write
	progress   mark           // the last time that something happened which cannot go on happening
	journalled map[int]int    // the fake's attempt ID to its index
}

// MaxAttempts is how many attempts a history holds. A client that makes more is in a hot loop.
const MaxAttempts = 50_000

func (w *world) newClientRun(c calibration) (*clientRun, error) {
	start := w.scenario.Start
	// Timing that a starved machine could not keep is no use a second time.
	slower := 1 + 2*w.reruns
	advice := adapter.Timing{
		RetryMinMS: cmp.Or(start.RetryMS, 20*slower),
		RetryMaxMS: cmp.Or(start.RetryMS, 200),
		// A server that is simply slow must not make a correct client time out.
		TimeoutMS: max(cmp.Or(start.TimeoutMS, 500)*slower, w.suite.target.Client.Traits().TimeoutMS, int(4*c.latency.Milliseconds())),
	}
	r := &clientRun{
		world: w, calibration: c, timing: w.cfg.Client.Timing.Over(advice), user: scenarios.Ana,
		clients: map[scenarios.Process]*session{}, tracerFor: map[string]string{}, payloads: map[string]json.RawMessage{}, versionOf: map[string]string{},
		attemptsOf: map[string][]int{}, saved: map[string]bool{}, sightings: map[sighting]int{}, retryWaits: map[string]int{}, journalled: map[int]int{},
	}
	w.h.Terms = history.Terms{
		Timing: r.timing, Probe: c.probe, Coalesces: w.cfg.Client.Coalesces, CapBytes: start.CapBytes, ReceiptPath: w.cfg.Server.Receipt,
	}
	if key := w.cfg.Key; w.cfg.Batch.Key != "" {
		w.h.Terms.KeyPlace = "the field " + w.cfg.Batch.Key + " of its batch item"
	} else if !key.None {
		w.h.Terms.KeyPlace = key.String()
	}
	if slices.ContainsFunc(w.plan, func(s scenarios.Step) bool { return s.Kill == scenarios.TheServer }) {
		r.serverLock = w.cfg.Server.Timing.Lock()
	}
	r.assignTracers()
	return r, r.open()
}

func (r *clientRun) open() (err error) {
	if err := r.launchServer(scenarios.TheServer); err != nil {
		return err
	}
	auth := r.cfg.Auth
	auth.Rotate = r.scenario.Start.RotateTokens
	network := r.suite.network
	r.fake, err = fakeserver.Start(fakeserver.Config{
		Upstream: r.servers[scenarios.TheServer].URL(), Seed: r.seed, Dialect: r.ownDialect(r.cfg.Dialect), Auth: auth,
		CORS: r.suite.target.Client.Traits().Browser, FreshConnections: r.suite.target.Server.Traits().Wire == OwnWire, JournalSize: 1, Buffer: dialect.MaxBody,
		Lookups: r.calibration.lookups, Prepare: r.translate, Observe: r.observe, Listen: network.Listen, Dial: network.Dial, Now: r.now,
	})
	if err != nil {
		return err
	}
	r.onClose(r.fake.Close)

	link := proxy.Config{Listen: "127.0.0.1:0", Upstream: r.fake.Addr(), Seed: r.seed, OnRefuse: func() {
		r.record(func(*history.History) { r.blocked++ })
	}}
	if !r.suite.overTCP {
		link.ListenFunc, link.DialFunc = network.Listen, network.Dial
	}
	if r.proxy, err = proxy.Start(link); err != nil {
		return err
	}
	r.onClose(func() { r.proxy.Close() })
	r.onClose(func() {
		for _, client := range r.clients {
			client.end(client.instance.Kill)
		}
	})

	if r.scenario.Start.Offline {
		r.linkDown, r.toldOffline = true, true
		r.proxy.SetOffline(true)
	}
	if err := r.launchClient(scenarios.TheClient); err != nil {
		return err
	}
	r.record(func(h *history.History) { h.Start = r.now() })
	if r.linkDown {
		r.event(history.Link, "", string(scenarios.Offline))
	}
	r.touch()
	return nil
}

// translate makes a client's request fit the server: the fake's token becomes
// the user's real credentials, and for the reference, the dialect becomes its own.
func (r *clientRun) translate(out *http.Request, a fakeserver.Attempt) {
	if a.Token != nil {
		credentials := r.userHeaders(scenarios.User(a.Token.User))
		for name := range out.Header {
			if len(credentials) > 0 && fakeserver.TokenPattern.MatchString(out.Header.Get(name)) {
				out.Header.Del(name)
			}
		}
		for name, value := range credentials {
			out.Header.Set(name, value)
		}
	}
	if r.suite.target.Server.Traits().Wire != ReferenceWire || len(a.Writes) == 0 {
		return
	}
	if key := a.Writes[0].Key; r.cfg.Key.None {
		out.Header.Set(dialect.KeyHeader, uuid.NewString())
	} else if key != "" && r.cfg.Key != (dialect.Key{}) {
		out.Header.Set(dialect.KeyHeader, uuid.NewSHA1(uuid.Nil, []byte(key)).String())
	}
	if out.Body == nil || len(r.cfg.Volatile) == 0 && out.Header.Get("Content-Encoding") == "" {
		return
	}
	// A request that is being cut fails here, and stays cut.
	if body, err := io.ReadAll(out.Body); err == nil {
		body = r.cfg.Plain(out.Header, body)
		out.Header.Del("Content-Encoding")
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
}

// observe records each change to an attempt.
func (r *clientRun) observe(a fakeserver.Attempt) {
	// It may carry writes that the history would never know of.
	if a.Unreadable != "" {
		r.abort(fmt.Errorf("the body of the client's %s %s cannot be read: %s", a.Method, pathOf(a.URL), a.Unreadable))
	}
	r.record(func(h *history.History) {
		i, known := r.journalled[a.ID]
		if !known && len(h.Attempts) >= MaxAttempts {
			r.abort(errHotLoop)
			return
		}
		if !known {
			i, r.journalled[a.ID] = len(h.Attempts), len(h.Attempts)
			h.Attempts = append(h.Attempts, history.Attempt{})
			for _, carried := range a.Writes {
				r.attemptsOf[carried.Tracer] = append(r.attemptsOf[carried.Tracer], i)
			}
		}
		before := h.Attempts[i]
		h.Attempts[i].Attempt = a
		if a.Kind != fakeserver.KindOther {
			r.notePace(before, h.Attempts[i])
			r.noteSightings(&before, &h.Attempts[i])
		}
	})
}

// notePace moves the marks that the waits are measured from. Only what cannot
// go on for ever counts as progress, so that every wait ends.
func (r *clientRun) notePace(before, a history.Attempt) {
	now := r.suite.starvation.mark(time.Now())
	r.activity = now
	scripted := a.Fault != nil && a.Fault.Times != fakeserver.Always && (a.Fault.Chance == 0 || a.Fault.Times > 0)
	// A client that takes one step at each poll spends a step on its new token.
	const mostRefreshes = 10
	advanced := scripted || a.Kind == fakeserver.KindToken && a.Token != nil && a.Token.Serial <= mostRefreshes
	for _, carried := range a.Writes {
		advanced = advanced || carried.Number == 1 || a.Saved() && !r.saved[carried.Tracer]
		r.saved[carried.Tracer] = r.saved[carried.Tracer] || a.Saved()
	}
	if a.Reply != nil && before.Reply == nil && len(a.Writes) > 0 {
		r.refused = r.refused || a.Reply.Meaning.Final()
		const mostHonoured = 5
		if wait, tracer := dialect.RetryAfter(a.Reply.Header, a.Reply.At), a.Writes[0].Tracer; wait > 0 && (scripted || r.retryWaits[tracer] < mostHonoured) {
			r.retryWaits[tracer]++
			now.at, advanced = now.at.Add(wait), true
		}
	}
	if advanced && now.at.After(r.progress.at) {
		r.progress = now
	}
}

// touch notes that the harness has just done something that the client may act on.
func (r *clientRun) touch() {
	r.advance()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.activity = r.suite.starvation.mark(time.Now())
}

// advance notes progress. The mark may already lie ahead, at the end of a Retry-After.
func (r *clientRun) advance() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Now(); now.After(r.progress.at) {
		r.progress = r.suite.starvation.mark(now)
	}
}

// quietPeriod is how long a client that has work to do can stay silent.
func (r *clientRun) quietPeriod() time.Duration {
	return config.Millis(max(r.timing.RetryMaxMS+r.timing.TimeoutMS, r.cfg.Server.Timing.SettleMS))
}

// patience is how long without progress makes a queue stuck.
func (r *clientRun) patience() time.Duration {
	const generous = 5
	// One poll may be spent on a request that shows no progress, such as a second 401.
	return r.serverLock + max(generous*config.Millis(r.timing.RetryMaxMS+r.timing.TimeoutMS), 3*time.Second) +
		config.Millis(2*r.timing.PollMS+r.timing.LeaseMS+r.cfg.Server.Timing.SettleMS)
}

func (r *clientRun) untilQuiet() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	quiet := r.quietPeriod()
	// A rejected write stays in the queue, where the next poll may pick it up again.
	if r.refused {
		quiet += config.Millis(r.timing.PollMS)
	}
	return r.suite.starvation.remaining(r.activity, quiet)
}

func (r *clientRun) untilStuck() time.Duration {
	return r.suite.starvation.remaining(read(r.world, func() mark { return r.progress }), r.patience())
}

// idle waits for something to be recorded, but no longer than d.
func (r *clientRun) idle(d time.Duration) error {
	select {
	case <-r.changed:
	case <-time.After(d):
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
	return r.failure()
}
