package suites

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
)

// play runs the steps, and then the ending that every client scenario has.
func (r *clientRun) play() error {
	for i, step := range r.plan {
		err := r.step(i, step)
		if r.stalled = errors.Is(err, errStalled); r.stalled {
			break
		} else if err != nil {
			return err
		}
		if step.Wait == nil && !step.Look {
			r.touch()
		}
	}
	return r.ending()
}

func (r *clientRun) step(i int, s scenarios.Step) error {
	switch {
	case s.Write != nil:
		return r.write(*s.Write)
	case s.Office != nil:
		return r.office(*s.Office)
	case s.Fault != nil:
		return r.fault(i, *s.Fault)
	case s.Release != "":
		r.event(history.Released, "", "releases "+s.Release)
		r.fake.Release(r.tracer(s.Release))
	case s.Drop != "":
		r.event(history.Released, "", "drops "+s.Drop)
		r.fake.Drop(r.tracer(s.Drop))
	case s.Network != "":
		return r.network(s.Network)
	case s.Toxic != nil:
		name := fmt.Sprintf("%s (step %d)", s.Toxic.Type, i+1)
		r.toxics = append(r.toxics, name)
		r.event(history.Link, "", "has the toxic "+s.Toxic.Type)
		return r.proxy.AddToxic(s.Toxic.Named(name))
	case s.ExpireTokens:
		r.event(history.Expired, "", "")
		r.fake.ExpireTokens()
	case s.Heal:
		r.heal()
	case s.Look:
		_, err := r.look()
		return err
	case s.SignIn != "":
		r.user = s.SignIn
		r.event(history.SignedIn, "", string(r.user))
		return r.tell(adapter.Request{Op: adapter.OpSignIn, User: string(r.user), Token: r.fake.Token(string(r.user))})
	case s.Undo != "":
		return r.undo(s.Undo)
	case s.Clock != nil:
		r.clockOffset = time.Duration(*s.Clock)
		r.event(history.ClockSet, "", r.clockOffset.String())
		return r.tell(adapter.Request{Op: adapter.OpClock, ClockOffsetMS: new(r.clockOffset.Milliseconds())})
	case s.Ends().IsClient():
		r.killClient(s)
	case s.Kill != "":
		r.killServer(s.Kill)
	case s.Launch != "":
		return r.relaunch(s.Launch)
	case s.Freeze != "":
		r.event(history.Frozen, s.Freeze, "")
		r.clients[s.Freeze].frozen = true
		r.clients[s.Freeze].instance.Freeze()
	case s.Thaw != "":
		return r.thaw(s.Thaw)
	case s.Wait != nil:
		return r.wait(*s.Wait)
	case s.Pause > 0:
		return r.sleep(time.Duration(s.Pause))
	}
	return nil
}

func (r *clientRun) fault(i int, f fakeserver.Fault) error {
	switch {
	case r.cfg.Client.Coalesces && r.mayBeFolded(f.Write, r.plan[i:]):
		f.Write = fakeserver.AnyWrite
	case f.Write == "" && f.Path == "" && !f.Token:
		// Left to pick any request, it could be spent on a health check.
		f.Write = fakeserver.AnyWrite
	}
	f.Write = r.tracer(f.Write)
	return r.fake.Script(f)
}

// mayBeFolded reports whether a later write to the same entity follows this one with no wait between.
func (r *clientRun) mayBeFolded(name string, steps []scenarios.Step) bool {
	entity := ""
	for _, s := range steps {
		switch {
		case s.Wait != nil && entity != "":
			return false
		case s.Write != nil && s.Write.Name == name:
			entity = s.Write.Entity
		case s.Write != nil && entity != "" && s.Write.Entity == entity:
			return true
		}
	}
	return false
}

// network changes the wire before it gives the signal, so that the signal is never a lie.
func (r *clientRun) network(change scenarios.Network) error {
	r.event(history.Link, "", string(change))
	if change == scenarios.Reset {
		r.proxy.Reset()
		return nil
	}
	r.linkDown = change == scenarios.Offline || change == scenarios.Cut
	r.record(func(*history.History) { r.blocked = 0 })
	r.proxy.SetOffline(r.linkDown)
	if change == scenarios.Cut || change == scenarios.Restored {
		return nil
	}
	r.toldOffline = r.linkDown
	return r.signal(r.awake()...)
}

func (r *clientRun) signal(sessions ...*session) error {
	for _, s := range sessions {
		if slices.Contains(r.greeting.Can, adapter.CanNetwork) && s.toldOffline != r.toldOffline {
			if _, err := r.demand(s, adapter.Request{Op: adapter.OpNetwork, Online: new(!r.toldOffline)}); err != nil {
				return err
			}
			s.toldOffline = r.toldOffline
		}
	}
	return nil
}

func (r *clientRun) heal() {
	for _, name := range r.toxics {
		if r.proxy.Fired(name) == 0 {
			r.missed = append(r.missed, fmt.Sprintf("the toxic %s never fired", name))
		}
	}
	r.toxics = nil
	r.proxy.ClearToxics()
	r.fake.Heal()
}

func (r *clientRun) undo(name string) error {
	awake := r.awake()
	if len(awake) == 0 {
		return fmt.Errorf("no client is awake to undo %s", name)
	}
	reply, err := r.call(awake[0], adapter.Request{Op: adapter.OpUndo, Write: name})
	if err == nil && reply.Error == "" {
		r.record(func(*history.History) { r.byName[name].Undone = r.now() })
		r.event(history.Undid, "", name)
	}
	return err
}

func (r *clientRun) relaunch(p scenarios.Process) error {
	if !p.IsClient() {
		return r.relaunchServer(p)
	}
	r.event(history.Launched, p, "")
	if err := r.launchClient(p); err != nil {
		return err
	}
	_, err := r.look()
	return err
}

func (r *clientRun) thaw(p scenarios.Process) error {
	s := r.clients[p]
	r.event(history.Thawed, p, "")
	s.frozen = false
	s.instance.Thaw()
	return r.signal(s)
}
