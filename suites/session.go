package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

var errHotLoop = fmt.Errorf("the client made more than the limit of %d requests", MaxAttempts)

// errKilled ends a call to an instance that a step has killed.
var errKilled = errors.New("killed")

// session is the conversation with one instance of the client, from launch to kill.
type session struct {
	instance    ClientInstance
	ctx         context.Context
	cancel      context.CancelCauseFunc
	seq         int
	frozen      bool
	toldOffline bool
	killed      bool // guarded by world.mu
	// owed is closed when the last write has been answered, or never will be. A
	// client that stays online answers only once the server has, so a write is
	// the one call that the steps do not always wait for.
	owed    chan struct{}
	writing *history.Write // that write
}

func (s *session) busy() bool {
	select {
	case <-s.owed:
		return false
	default:
		return true
	}
}

// end kills first, so that an answer already on its way still counts as a promise.
func (s *session) end(kill func()) {
	kill()
	select {
	case <-s.owed:
	case <-time.After(50 * time.Millisecond):
	}
	s.cancel(errKilled)
	<-s.owed
}

func (s *session) next(req adapter.Request) adapter.Request {
	s.seq++
	req.Seq = s.seq
	return req
}

func (r *clientRun) launchClient(p scenarios.Process) error {
	place, err := r.place(p)
	if err != nil {
		return err
	}
	defer r.suite.launchTurn(r.ctx)()
	instance, err := r.suite.target.Client.Launch(r.ctx, place)
	if err != nil {
		return fmt.Errorf("the adapter did not start: %w", err)
	}
	// A client that cannot be told of the network's return is not told of its loss.
	offline := r.toldOffline && slices.Contains(r.calibration.can, adapter.CanNetwork)
	s := &session{instance: instance, toldOffline: offline, owed: make(chan struct{})}
	close(s.owed)
	s.ctx, s.cancel = context.WithCancelCause(r.ctx)
	r.clients[p] = s

	url := "http://" + r.proxy.Addr()
	start := adapter.Request{
		Op: adapter.OpStart, URL: url, Dir: place.Dir, User: string(r.user), Token: r.fake.Token(string(r.user)),
		TokenURL: url + r.cfg.Auth.TokenPath(), Online: new(!offline), Timing: &r.timing, CapBytes: r.scenario.Start.CapBytes,
	}
	if r.clockOffset != 0 {
		start.ClockOffsetMS = new(r.clockOffset.Milliseconds())
	}
	reply, err := r.demand(s, start)
	if r.greeting.Re == 0 {
		r.greeting = reply
	}
	return err
}

func (r *clientRun) killClient(step scenarios.Step) {
	p := step.Ends()
	s := r.clients[p]
	kill, how := s.instance.Kill, ""
	if tab, ok := s.instance.(Tab); ok && step.CloseTab != "" {
		kill, how = tab.CloseTab, "its tab is closed"
	} else if ok && step.CrashTab != "" {
		kill, how = tab.CrashTab, "its renderer crashes"
	}
	r.event(history.Killed, p, how)
	delete(r.clients, p)
	r.record(func(*history.History) { s.killed = true })
	s.end(kill)
}

// call makes a request that the adapter must answer without the network's help.
func (r *clientRun) call(s *session, req adapter.Request) (adapter.Reply, error) {
	if err := r.awaitAnswer(s); err != nil {
		return adapter.Reply{}, err
	}
	limit, hint := max(10*time.Second, r.patience()), ""
	if req.Op == adapter.OpStart {
		limit = config.Millis(cmp.Or(r.cfg.Client.Timing.StartMS, defaultStartMS))
		hint = "; if it is only slow, set client.timing.start_ms"
	}
	req = s.next(req)
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	asked := r.suite.starvation.mark(time.Now())
	var watchdog func()
	watchdog = func() {
		left := r.suite.starvation.remaining(asked, limit)
		if left <= 0 {
			cancel(fmt.Errorf(`no line of JSON with "re":%d came on its stdout within %s%s`, req.Seq, limit, hint))
		} else if ctx.Err() == nil {
			timer := time.AfterFunc(left, watchdog)
			context.AfterFunc(ctx, func() { timer.Stop() })
		}
	}
	watchdog()

	reply, err := s.instance.Call(ctx, req)
	if err != nil {
		return reply, cmp.Or(context.Cause(r.ctx), fmt.Errorf("the adapter did not answer %s: %w", req.Op, err))
	}
	return reply, nil
}

// demand is call for a request that may not be refused.
func (r *clientRun) demand(s *session, req adapter.Request) (adapter.Reply, error) {
	reply, err := r.call(s, req)
	if err == nil && reply.Error != "" {
		err = fmt.Errorf("the adapter refused %s: %s", req.Op, reply.Error)
	}
	return reply, err
}

// awake lists the instances that can be spoken to, the first client first.
func (r *clientRun) awake() []*session {
	return slices.DeleteFunc([]*session{r.clients[scenarios.TheClient], r.clients[scenarios.SecondClient]}, func(s *session) bool { return s == nil || s.frozen })
}

// tell sends a signal to every instance that is awake.
func (r *clientRun) tell(req adapter.Request) error {
	for _, s := range r.awake() {
		if _, err := r.demand(s, req); err != nil {
			return err
		}
	}
	return nil
}

// look reads what the user sees, unless no instance can be asked just now.
// It returns nil then.
func (r *clientRun) look() (*history.Look, error) {
	awake := r.awake()
	if len(awake) == 0 || awake[0].busy() {
		return nil, nil
	}
	look := history.Look{Asked: r.now(), User: r.user}
	reply, err := r.demand(awake[0], adapter.Request{Op: adapter.OpStatus})
	if err != nil {
		return nil, err
	}
	look.Answered, look.Status = r.now(), reply.Status

	moved := false
	r.record(func(h *history.History) {
		for _, label := range slices.Concat(look.Pending, look.Attention) {
			if r.byName[label] == nil {
				err = fmt.Errorf("the adapter's status lists %q, which is no write's label; list the \"write\" field of each write request", label)
			}
		}
		// A look that shows nothing new is left out, so that polling does not grow the history.
		last := len(h.Looks) - 1
		if last < 0 || r.lookedAfter != len(h.Writes)+len(h.Events) || !repeats(h, look) {
			moved = last >= 0 && len(look.Pending) < r.fewestPending
			if moved || r.lookedAfter != len(h.Writes)+len(h.Events) {
				r.fewestPending = len(look.Pending)
			}
			h.Looks, r.lookedAfter = append(h.Looks, look), len(h.Writes)+len(h.Events)
		}
	})
	if moved {
		r.advance()
	}
	return &look, err
}

// repeats reports whether look says just what the last one said, about the same accepted writes.
func repeats(h *history.History, look history.Look) bool {
	last := h.Looks[len(h.Looks)-1]
	return last.User == look.User && reflect.DeepEqual(last.Status, look.Status) &&
		!slices.ContainsFunc(h.Writes, func(w *history.Write) bool { return w.Answered.After(last.Asked) })
}

// failure reports a program that ended without being killed.
func (r *clientRun) failure() error {
	for _, s := range r.clients {
		if err := s.instance.Err(); err != nil {
			return fmt.Errorf("the adapter ended by itself (%w)", err)
		}
	}
	return r.serverFailure()
}
