package explore

import (
	"cmp"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
)

// clientWalk follows a client scenario step by step, knowing only what must be
// true of any correct client.
type clientWalk struct {
	processes
	outage      scenarios.Network // Offline, Cut or empty
	outages     int               // numbers the current one
	queuedInCut bool
	user        scenarios.User
	clockJumps  bool // anywhere in the scenario
	clock       fakeserver.Duration
	tokensDie   bool // anywhere in the scenario
	capped      bool

	faults   map[string][]fakeserver.Fault
	writes   map[string]*walkedWrite
	entities map[string]*walkedEntity
	queued   map[string]scenarios.Expectation
}

type walkedWrite struct {
	scenarios.Write
	user   scenarios.User
	entity *walkedEntity
	outage int // in which it was made; 0 if none
	// refused means that it may be rejected or in conflict, and stuck that it may never be sent.
	refused, stuck bool
	awaited        bool // a wait has seen it leave since it was last let go
	letGo          int
}

type walkedEntity struct {
	writes  []*walkedWrite
	created bool // by the office, so that it has a version 1
	edited  bool // by the office, since then
}

func newClientWalk(s *scenarios.Scenario) *clientWalk {
	w := &clientWalk{
		processes: newProcesses(scenarios.Client), user: scenarios.Ana, capped: s.Start.CapBytes > 0,
		faults: map[string][]fakeserver.Fault{}, writes: map[string]*walkedWrite{}, entities: map[string]*walkedEntity{},
		queued: map[string]scenarios.Expectation{},
	}
	for _, step := range s.Steps {
		w.clockJumps = w.clockJumps || step.Clock != nil
		w.tokensDie = w.tokensDie || step.ExpireTokens
	}
	if s.Start.Offline {
		w.outage, w.outages = scenarios.Offline, 1
	}
	return w
}

func (w *clientWalk) allows(s *scenarios.Step) bool {
	// A frozen instance would miss a signal.
	everyoneListens := !w.frozen[scenarios.TheClient] && !w.frozen[scenarios.SecondClient]
	switch {
	case s.Fault != nil:
		return w.fault(*s.Fault)
	case s.Write != nil:
		return w.write(*s.Write)
	case s.Office != nil:
		return w.office(*s.Office)
	case s.Wait != nil:
		return w.wait(s.Wait)
	case s.Release != "" || s.Drop != "":
		return w.release(cmp.Or(s.Release, s.Drop))
	case s.Network != "":
		return w.network(&s.Network)
	case s.Undo != "":
		return w.undo(s.Undo)
	case s.SignIn != "" && s.SignIn != w.user && everyoneListens:
		w.user = s.SignIn
		return true
	case s.Clock != nil && *s.Clock != w.clock && everyoneListens:
		w.clock = *s.Clock
		return true
	}
	return s.Toxic != nil || s.ExpireTokens || s.Look || w.processes.allows(s)
}

func (w *clientWalk) fault(f fakeserver.Fault) bool {
	earlier := w.faults[f.Write]
	switch {
	case f.Token:
		return w.tokensDie
	case f.RetryAt > 0 && w.clockJumps: // a date means nothing by a wrong clock
		return false
	case slices.ContainsFunc(earlier, isRejection), isRejection(f) && slices.ContainsFunc(earlier, mayApply):
		return false
	}
	w.faults[f.Write] = append(earlier, f)
	return true
}

func isRejection(f fakeserver.Fault) bool { return does(f, fakeserver.DoReject) }

// canFire, after a whole walk, rules out faults on writes that may never be sent.
func (w *clientWalk) canFire(s *scenarios.Step) bool {
	if s.Fault == nil || s.Fault.Token {
		return true
	}
	write := w.writes[s.Fault.Write]
	return write != nil && !write.stuck && write.Like == ""
}

func (w *clientWalk) entity(name string) *walkedEntity {
	if w.entities[name] == nil {
		w.entities[name] = new(walkedEntity)
	}
	return w.entities[name]
}

// unsent reports whether the write has been kept off the wire ever since it was made.
func (w *clientWalk) unsent(write *walkedWrite) bool {
	return w.outage != "" && write.outage == w.outages
}

func (w *clientWalk) allUnsent(e *walkedEntity) bool {
	return !slices.ContainsFunc(e.writes, func(write *walkedWrite) bool { return !w.unsent(write) })
}

func (w *clientWalk) write(step scenarios.Write) bool {
	write := &walkedWrite{Write: step, user: w.user, entity: w.entity(cmp.Or(step.Entity, step.Name))}
	write.refused, write.stuck = slices.ContainsFunc(w.faults[step.Name], isRejection), w.capped
	if step.Like != "" {
		// Twins share a tracer, so nothing could tell which of them was refused.
		twin := w.writes[step.Like]
		if twin == nil || twin.refused || twin.stuck || twin.Delete || twin.Version != nil || twin.Count > 0 || twin.Like != "" {
			return false
		}
		write.entity = twin.entity
	}
	for _, name := range step.After {
		parent := w.writes[name]
		if parent == nil || parent.user != w.user || parent.Count > 0 || parent.Delete {
			return false
		}
		write.stuck = write.stuck || parent.refused || parent.stuck
	}
	e := write.entity
	for _, earlier := range e.writes {
		if earlier.user != w.user || earlier.Delete {
			return false
		}
		write.stuck = write.stuck || earlier.refused || earlier.stuck
	}
	// Once an edit may have been acknowledged, the user would no longer see version 1.
	if e.created != (step.Version != nil) || e.created && !w.allUnsent(e) || !w.awake(cmp.Or(step.Via, scenarios.TheClient)) {
		return false
	}
	if w.outage != "" {
		write.outage, w.queuedInCut = w.outages, !write.stuck
	}
	if w.outage != "" && !write.stuck && step.Count == 0 {
		w.queued[step.Name] = scenarios.Expectation{Queued: true}
	}
	write.refused = write.refused || e.edited
	w.writes[step.Name], e.writes = write, append(e.writes, write)
	return true
}

// office never races the client, or the rules could not know who came first.
func (w *clientWalk) office(step scenarios.Write) bool {
	e := w.entity(step.Entity)
	if !w.awake(scenarios.TheServer) || !w.allUnsent(e) || !e.created && len(e.writes) > 0 {
		return false
	}
	e.edited, e.created = e.created, true
	for i, write := range e.writes {
		write.refused, write.stuck = true, write.stuck || i > 0
	}
	// Whatever has been made to depend on those writes may now be held too.
	for _, write := range w.writes {
		write.stuck = write.stuck || len(e.writes) > 0 && len(write.After) > 0
	}
	return true
}

func (w *clientWalk) undo(name string) bool {
	write := w.writes[name]
	if write == nil || !write.Delete || write.stuck || !w.unsent(write) || write.user != w.user || !w.awake(scenarios.TheClient) {
		return false
	}
	write.stuck = true
	return true
}

func (w *clientWalk) network(change *scenarios.Network) bool {
	switch *change {
	case scenarios.Reset:
		return w.outage == ""
	case scenarios.Offline, scenarios.Cut:
		if w.outage != "" {
			return false
		}
		w.outage, w.queuedInCut = *change, false
		w.outages++
		return true
	}
	// An outage ends as it began: with a signal, or without.
	*change = map[scenarios.Network]scenarios.Network{scenarios.Offline: scenarios.Online, scenarios.Cut: scenarios.Restored}[w.outage]
	w.outage = ""
	return *change != ""
}

func (w *clientWalk) release(name string) bool {
	write := w.writes[name]
	if write == nil || !write.awaited || write.letGo >= count(w.faults[name], holds) {
		return false
	}
	write.awaited = false
	write.letGo++
	return true
}

// wait allows only a wait that must end, and mends one whose faults have changed.
func (w *clientWalk) wait(wait *scenarios.Wait) bool {
	if !w.awake(scenarios.TheClient) && !w.awake(scenarios.SecondClient) {
		return false
	}
	if wait.Until == scenarios.Blocked {
		return w.outage == scenarios.Cut && w.queuedInCut
	}
	write, faults := w.writes[wait.Write], w.faults[wait.Write]
	if write == nil || write.stuck || write.Count > 0 || write.user != w.user || w.outage != "" {
		return false
	}
	write.awaited = true
	if wait.Until == scenarios.Applied || wait.Until == scenarios.Settled {
		return w.awake(scenarios.TheServer) && (wait.Until == scenarios.Settled || !write.refused)
	}
	nth, held := max(1, wait.Count), count(faults, holds)
	switch {
	case wait.Until == scenarios.Held && held > 0:
		nth = min(nth, held)
	case len(faults) > 0 && keepsWaiting(faults[0]) && write.letGo == 0:
		wait.Until, nth = scenarios.Held, 1
	default:
		wait.Until, nth = scenarios.Answered, min(nth, len(faults))
	}
	if wait.Count = 0; nth > 1 {
		wait.Count = nth
	}
	return true
}

func count[T any](list []T, match func(T) bool) (n int) {
	for _, item := range list {
		if match(item) {
			n++
		}
	}
	return n
}
