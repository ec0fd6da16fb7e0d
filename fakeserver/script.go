package fakeserver

import (
	"errors"
	"fmt"
	"slices"
)

// MaxScript is how many canned replies a fake holds, and how many faults that
// have yet to finish firing.
const MaxScript = 100_000

// Progress is how a scripted fault has fared.
type Progress struct {
	Fault
	Fired int `json:"fired"`
	// Withheld counts the requests that it let by, because they carried a write
	// that it would have rejected and that may have been applied.
	Withheld int `json:"withheld,omitempty"`
}

func (p *Progress) unfired() bool {
	return p.Fired == 0 || p.Chance == 0 && p.Fired < int(p.Times)
}

// scripted is a fault in the script.
type scripted struct {
	Progress
	where   route
	action  action
	answer  response // if it makes one up
	retired bool

	// For only-once.
	firstAnswered chan struct{}
	firstReply    response
}

func (s *scripted) spent() bool {
	limit := s.Times
	if limit == 0 && s.Chance == 0 {
		limit = 1
	}
	return s.retired || limit > 0 && s.Fired >= int(limit)
}

type script struct {
	all  []*scripted
	live []*scripted // those that are not spent, so that a long past costs a request nothing
}

func (s *script) prune() { s.live = slices.DeleteFunc(s.live, (*scripted).spent) }

// Script adds faults. Each request meets the first one that selects it and is
// not spent. If any fault is invalid, none is added.
func (f *Fake) Script(faults ...Fault) error { return f.Add(nil, faults) }

// Add is Can and Script in one step, which adds everything or nothing.
func (f *Fake) Add(replies []Canned, faults []Fault) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.add(replies, faults)
}

func (f *Fake) add(replies []Canned, faults []Fault) error {
	var cans []can
	for i, reply := range replies {
		if err := reply.Validate(); err != nil {
			return fmt.Errorf("canned reply %d: %w", i+1, err)
		}
		cans = append(cans, newCan(reply, &f.cfg.Dialect))
	}
	for i, fault := range faults {
		if err := fault.ValidateAlone(); err != nil {
			return fmt.Errorf("fault %d: %w", i+1, err)
		}
	}
	if len(f.script.all)+len(faults) > MaxScript {
		f.script.all = slices.DeleteFunc(f.script.all, func(s *scripted) bool { return s.spent() && !s.unfired() })
	}
	if len(f.script.all)+len(faults) > MaxScript || len(f.canned)+len(cans) > MaxScript {
		return fmt.Errorf("a fake holds at most %d faults and as many canned replies; reset it", MaxScript)
	}
	slices.Reverse(cans)
	f.canned = append(f.canned, cans...)
	for _, fault := range faults {
		fault.Do = fault.Action()
		s := &scripted{Progress: Progress{Fault: fault}, where: fault.route(), action: actions[fault.Do], answer: answerOf(fault, &f.cfg.Dialect), firstAnswered: make(chan struct{})}
		f.script.all, f.script.live = append(f.script.all, s), append(f.script.live, s)
	}
	return nil
}

// Heal ends every fault and releases whatever is held. Stalled and blackholed
// connections stay open, as they would on a real network.
func (f *Fake) Heal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.script.live {
		s.retired = true
	}
	f.letGo(AnyWrite, true)
}

// Faults lists the scripted faults, in order, and how each has fared.
func (f *Fake) Faults() []Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	faults := make([]Progress, len(f.script.all))
	for i, s := range f.script.all {
		faults[i] = s.Progress
	}
	return faults
}

// Unfired lists the scripted faults that never fired, or fired fewer times
// than they were told to.
func (f *Fake) Unfired() []Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	var unfired []Fault
	for _, s := range f.script.all {
		if s.unfired() {
			unfired = append(unfired, s.Fault)
		}
	}
	return unfired
}

// Verify returns an error that names each unfired fault, or nil if there is none.
func (f *Fake) Verify() error {
	var errs []error
	for i, p := range f.Faults() {
		if !p.unfired() {
			continue
		}
		outcome := "never fired"
		if p.Fired > 0 {
			outcome = fmt.Sprintf("fired %d of %d times", p.Fired, p.Times)
		}
		if p.Withheld > 0 {
			outcome += ": a write that may have been applied is never rejected"
		}
		errs = append(errs, fmt.Errorf("fault %d (%s) %s", i+1, p.Fault, outcome))
	}
	return errors.Join(errs...)
}

// choose picks the fault for a request, if any. The caller holds f.mu.
func (f *Fake) choose(x *exchange) *scripted {
	for i, s := range f.script.live {
		if !s.where.matches(x.r) || !s.selects(x.attempt) || s.action.keeps && x.upload != nil {
			continue
		}
		// A rejection of a write that may have been applied would be a lie.
		if s.answer.Meaning.Final() && len(x.writes) > 0 && (s.action.delivers || f.writes.mayBeApplied(x.writes)) {
			s.Withheld++
			continue
		}
		if s.Chance > 0 && f.chance.Float64() >= s.Chance {
			continue
		}
		if s.Fired++; s.spent() {
			f.script.live = slices.Delete(f.script.live, i, i+1)
		}
		return s
	}
	return nil
}
