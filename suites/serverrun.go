package suites

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

// serverRun is one run of a server scenario, in which the harness is the client.
type serverRun struct {
	*world
	calibration calibration
	streamed    atomic.Int64 // numbers the writes of crash steps
	missed      []string

	// Guarded by world.mu.
	attemptsOf map[string][]int          // by write: indexes into the history's attempts
	firstTo    map[string]*history.Write // by entity
	keyHolders map[string]int            // how many writes of one user have a key
	unanswered int                       // attempts that outlasted the harness's patience
	stuck      bool                      // a key stayed locked, or the server hangs
}

func (w *world) newServerRun(c calibration) (*serverRun, error) {
	r := &serverRun{world: w, calibration: c, attemptsOf: map[string][]int{}, firstTo: map[string]*history.Write{}, keyHolders: map[string]int{}}
	server := w.cfg.Server
	w.h.Terms = history.Terms{Probe: c.probe, CleanReply: c.reply, ReplyVolatile: server.Volatile, Lock: server.Timing.Lock(), Provider: w.scenario.Start.Provider}
	if n := server.Notifications; n != nil {
		w.h.Terms.ProviderDedupes, w.h.Terms.DeliveredWord = n.ProviderDedupes, n.Word(history.Delivered)
	}
	if provider := w.scenario.Start.Provider; provider != "" && provider != scenarios.ProviderOff {
		if err := r.startProvider(fakeserver.Provider(provider)); err != nil {
			return r, err
		}
	}
	err := w.launchServer(scenarios.TheServer)
	w.record(func(h *history.History) { h.Start = w.now() })
	return r, err
}

func (r *serverRun) startProvider(behaviour fakeserver.Provider) error {
	provider, err := fakeserver.Start(fakeserver.Config{
		Dialect: r.ownDialect(dialect.Dialect{}), Listen: r.suite.network.Listen, Now: r.now,
		Observe: func(a fakeserver.Attempt) {
			r.record(func(h *history.History) {
				if a.ID > len(h.Notices) {
					h.Notices = append(h.Notices, a)
				}
				h.Notices[a.ID-1] = a
			})
		},
	})
	if err != nil {
		return err
	}
	r.onClose(provider.Close)
	r.notifyURL = provider.URL() + "/notify"
	return provider.Script(behaviour.Fault())
}

func (r *serverRun) play() error {
	for _, step := range r.plan {
		if err := cmp.Or(r.step(step), context.Cause(r.ctx), r.serverFailure()); err != nil {
			return err
		}
		// Each further step would wait out the same lock, and show nothing new.
		if read(r.world, func() bool { return r.stuck }) {
			r.record(func(h *history.History) { h.Stalls = append(h.Stalls, history.Stall{At: r.now()}) })
			break
		}
	}
	return r.ending()
}

func (r *serverRun) step(s scenarios.Step) error {
	switch {
	case s.Send != nil:
		return r.send(*s.Send)
	case s.Burst != nil:
		return r.burst(s.Burst)
	case s.Crash != "":
		return r.crash(s.Crash)
	case s.Kill != "":
		r.killServer(s.Kill)
	case s.Launch != "":
		return r.relaunchServer(s.Launch)
	case s.Wait != nil && s.Wait.Until == scenarios.Quiet:
		return r.sleep(r.cfg.Server.Timing.Notify())
	case s.Wait != nil:
		return r.awaitOutcomes(r.matching(s.Wait.Write))
	case s.Pause > 0:
		return r.sleep(time.Duration(s.Pause))
	}
	return nil
}

// crash keeps writes in flight, spread over the time that one takes, so that
// every stage of a write's life is likely to be under way when the kill lands:
// a seeded moment after a seeded number of replies.
func (r *serverRun) crash(name string) error {
	const streams, lastReplies = 16, 50 * time.Millisecond
	latency := r.calibration.latency
	target, jitter := 1+r.chance.Int64N(streams/2), time.Duration(r.chance.Int64N(int64(latency+time.Millisecond)))
	inFlight, abandon := context.WithCancel(r.ctx)
	defer abandon()
	// A server that does not answer at all is killed all the same.
	ripening, ripen := context.WithTimeout(r.ctx, r.cfg.Server.Timing.Lock()+latency+lockGrace)
	defer ripen()
	var replies atomic.Int64
	var dying atomic.Bool
	var streaming sync.WaitGroup
	for i := range time.Duration(streams) {
		streaming.Go(func() {
			_ = r.sleep(latency * i / streams) // an interrupted run fails the first attempt
			for !dying.Load() {
				shot := scenarios.Send{Write: name + strconv.FormatInt(r.streamed.Add(1), 10)}
				if reply, err := r.attempt(inFlight, r.write(shot), shot, nil); err != nil || reply == nil {
					return
				}
				if replies.Add(1) == target {
					ripen()
				}
			}
		})
	}
	<-ripening.Done()
	err := cmp.Or(r.sleep(jitter), r.serverFailure())
	dying.Store(true)
	r.killServer(scenarios.TheServer)
	// A connection that overflowed the listen queue would take a second to learn of the kill.
	defer time.AfterFunc(lastReplies, abandon).Stop()
	streaming.Wait()
	return err
}

// ending retries whatever has no final reply yet, and then reads the effects.
func (r *serverRun) ending() error {
	if r.servers[scenarios.TheServer] == nil {
		if err := r.relaunchServer(scenarios.TheServer); err != nil {
			return err
		}
	}
	writes := r.matching(fakeserver.AnyWrite)
	if err := r.each(writes, func(w *history.Write) error { return r.pursue(w, scenarios.Send{}, true) }); err != nil {
		return err
	}
	if r.scenario.Start.Provider != "" {
		// A blind resend would come in this time.
		if err := cmp.Or(r.sleep(r.cfg.Server.Timing.Notify()), r.awaitOutcomes(writes)); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.probeSettled(writes), r.serverFailure()); err != nil {
		return err
	}
	r.record(func(h *history.History) { h.Finished = r.now() })
	return nil
}

// settleMargin is for a server whose timer is set to settle_ms exactly, and so fires just after it.
func (r *serverRun) settleMargin() time.Duration {
	return min(config.Millis(r.cfg.Server.Timing.SettleMS), 100*time.Millisecond)
}

func (r *serverRun) settle() error {
	return r.sleep(config.Millis(r.cfg.Server.Timing.SettleMS) + r.settleMargin())
}

// probeSettled reads the effects once they have had time to show. Where they
// show late by design, one that is missing gets a second chance: it may only
// have met a busy machine.
func (r *serverRun) probeSettled(writes []*history.Write) error {
	if err := cmp.Or(r.settle(), r.probe(r.calibration.viewers)); err != nil || r.cfg.Server.Timing.SettleMS == 0 {
		return err
	}
	unseen := map[string]int{}
	for _, w := range writes {
		if r.acknowledged(w) {
			unseen[w.Tracer]++
		}
	}
	for _, tracer := range r.snapshot().Effects {
		unseen[tracer]--
	}
	if !slices.ContainsFunc(writes, func(w *history.Write) bool { return unseen[w.Tracer] > 0 }) {
		return nil
	}
	return cmp.Or(r.sleep(time.Second), r.probe(r.calibration.viewers))
}

func (r *serverRun) acknowledged(w *history.Write) bool {
	return slices.ContainsFunc(r.attempts(w), func(a history.Attempt) bool { return a.Saved() })
}

// notificationsBegun counts the writes that the provider has heard of.
func (r *serverRun) notificationsBegun() int {
	return read(r.world, func() int {
		heard := map[string]bool{}
		for _, notice := range r.h.Notices {
			for _, w := range notice.Writes {
				heard[w.Tracer] = true
			}
		}
		return len(heard)
	})
}

// awaitOutcomes asks what became of each write's notification until it is no longer pending.
func (r *serverRun) awaitOutcomes(writes []*history.Write) error {
	n := r.cfg.Server.Notifications
	since, begun := r.suite.starvation.mark(time.Now()), 0
	for _, w := range writes {
		if !r.acknowledged(w) {
			continue
		}
		values := map[string]string{"entity": w.Entity, "tracer": w.Tracer}
		for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
			// A server may take its notifications in turn, so each that begins gives it more time.
			if now := r.notificationsBegun(); now > begun {
				since, begun = r.suite.starvation.mark(time.Now()), now
			}
			late := r.suite.starvation.remaining(since, 2*r.cfg.Server.Timing.Notify()) <= 0
			reply, err := r.fetch(w.User, config.Request{Method: http.MethodGet, Path: n.Get}, values)
			// A refusal may mean that the record is lost, which only the probe can show.
			if reply == nil {
				return fmt.Errorf("server.notifications.get failed: %w", err)
			}
			state := dialect.Lookup(reply.Body, config.Fill(n.JSON, func(name string) string { return values[name] }))
			told := err == nil && state.Exists()
			if !told && late {
				r.missed = slices.Compact(append(r.missed, "server.notifications finds no state in the reply "+describeReply(reply)))
				break
			}
			outcome := history.Outcome{At: r.now(), Write: w.Name, State: n.State(state.String())}
			if told && (outcome.State != history.Pending || late) {
				r.record(func(h *history.History) { h.Outcomes = append(h.Outcomes, outcome) })
				break
			}
			if err := r.sleep(pause); err != nil {
				return err
			}
		}
	}
	return nil
}
