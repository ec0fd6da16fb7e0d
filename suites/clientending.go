package suites

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// ending lets the scripted trouble play out, heals everything, and then does
// nothing but watch: a queue that needs a nudge to wake must not get one.
func (r *clientRun) ending() error {
	// Healing gives the client a fresh chance only if some trouble lasted until then.
	lasted := len(r.toxics) > 0 || slices.ContainsFunc(r.plan, func(s scenarios.Step) bool { return s.Fault != nil && s.Fault.Lasts() })
	if r.stalled {
		if r.heal(); lasted {
			r.touch()
		}
	}
	if err := r.restore(); err != nil {
		return err
	}
	if _, err := r.await(func() (bool, time.Duration, error) {
		unfired := len(r.fake.Unfired()) > 0 || slices.ContainsFunc(r.toxics, func(name string) bool { return r.proxy.Fired(name) == 0 })
		return r.stalled || !unfired, 0, nil
	}); err != nil {
		return err
	}
	if r.heal(); lasted && !r.stalled {
		r.advance()
	}
	if err := r.settle(); err != nil {
		return err
	}
	r.noteUnfired()
	for _, s := range r.clients {
		if s.busy() && r.firstFault(s.writing).IsZero() && !s.writing.Blocked {
			return fmt.Errorf("the adapter never answered write %s", s.writing.Name)
		}
	}
	r.record(func(h *history.History) { h.Finished = r.now() })
	return r.failure()
}

// restore brings back the link, and whatever the steps left dead or frozen.
func (r *clientRun) restore() error {
	var undo []scenarios.Step
	if r.servers[scenarios.TheServer] == nil {
		undo = append(undo, scenarios.Step{Launch: scenarios.TheServer})
	}
	for p, s := range r.clients {
		if s.frozen {
			undo = append(undo, scenarios.Step{Thaw: p})
		}
	}
	if r.toldOffline {
		undo = append(undo, scenarios.Step{Network: scenarios.Online})
	} else if r.linkDown {
		undo = append(undo, scenarios.Step{Network: scenarios.Restored})
	}
	if len(r.clients) == 0 {
		undo = append(undo, scenarios.Step{Launch: scenarios.TheClient})
	}
	for _, step := range undo {
		r.touch()
		if err := r.step(0, step); err != nil && !errors.Is(err, errStalled) {
			return err
		}
		r.touch()
	}
	return nil
}

// settle watches until a whole quiet period has passed with nothing left to
// wait for, or until the queue is stuck.
func (r *clientRun) settle() error {
	var checked time.Time
	_, err := r.await(func() (bool, time.Duration, error) {
		stuck := r.untilStuck() <= 0
		left := max(r.untilQuiet(), r.quietPeriod()/4-time.Since(checked))
		if left > 0 && !stuck {
			return false, left, nil
		}
		checked = time.Now()
		// Status first: a write shown as sent must then already be among the effects.
		_, err := r.look()
		if err == nil && stuck {
			err = r.sleep(config.Millis(r.cfg.Server.Timing.SettleMS))
		}
		if err == nil {
			err = r.probe(r.calibration.viewers)
		}
		return err == nil && r.untilQuiet() <= 0 && !r.serverIsBusy() && rules.Settled(r.snapshot()), r.quietPeriod() / 4, err
	})
	return err
}

// serverIsBusy reports whether an attempt is still with the server, and so may yet take effect.
func (r *clientRun) serverIsBusy() bool {
	return read(r.world, func() bool {
		return slices.ContainsFunc(r.h.Attempts, func(a history.Attempt) bool {
			return a.Kind == fakeserver.KindWrite && a.Ended.IsZero() && a.Server == nil && (!a.Forwarded.IsZero() || a.Fault != nil && a.Fault.For > 0)
		})
	})
}

func (r *clientRun) noteUnfired() {
	if r.stalled {
		return
	}
	names := map[string]string{fakeserver.AnyWrite: fakeserver.AnyWrite}
	for name, tracer := range r.tracerFor {
		names[tracer] = name
	}
	for _, fault := range r.fake.Unfired() {
		on := ""
		if fault.Write != "" {
			on = " on write " + names[fault.Write]
		}
		if fault.Times > 1 {
			r.missed = append(r.missed, fmt.Sprintf("the fault %s%s did not fire %d times", fault, on, fault.Times))
		} else {
			r.missed = append(r.missed, fmt.Sprintf("the fault %s%s never fired", fault, on))
		}
	}
	h := r.snapshot()
	expired := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Kind == history.Expired })
	if expired && !slices.ContainsFunc(h.Attempts, func(a history.Attempt) bool { return a.Reply != nil && a.Reply.Meaning == dialect.Unauthorized }) {
		miss := "the tokens expired, but no request bore one afterwards"
		if !slices.ContainsFunc(h.Attempts, func(a history.Attempt) bool { return a.Token != nil }) {
			miss += "; send the token that start gives"
		}
		r.missed = append(r.missed, miss)
	}
}
