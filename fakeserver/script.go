package fakeserver

import (
	"fmt"
	"net/http"
	"slices"
)

// scripted is a fault in the script, and how it has fared.
type scripted struct {
	Fault
	fired   int
	retired bool
	dropped bool // it was a hold, and what it held was dropped

	// For only-once.
	firstAnswered chan struct{}
	firstReply    Reply
}

func (s *scripted) spent() bool {
	limit := s.Times
	if limit == 0 && s.Chance == 0 {
		limit = 1
	}
	return s.retired || limit > 0 && s.fired >= int(limit)
}

// Script adds faults. Each request meets the first one that selects it and is
// not spent. If any fault is invalid, none is added.
func (f *Fake) Script(faults ...Fault) error {
	for i, fault := range faults {
		if err := fault.Validate(); err != nil {
			return fmt.Errorf("fault %d: %w", i+1, err)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, fault := range faults {
		fault.Do = fault.Action()
		f.script = append(f.script, &scripted{Fault: fault, firstAnswered: make(chan struct{})})
	}
	return nil
}

// Heal ends every fault and releases whatever is held. Stalled and blackholed
// connections stay open, as they would on a real network.
func (f *Fake) Heal() {
	f.mu.Lock()
	for _, s := range f.script {
		s.retired = true
	}
	f.mu.Unlock()
	f.Release(AnyWrite)
}

// Unfired lists the scripted faults that never fired, or fired fewer times
// than they were told to.
func (f *Fake) Unfired() []Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	var unfired []Fault
	for _, s := range f.script {
		if s.fired == 0 || s.Chance == 0 && s.fired < int(s.Times) {
			unfired = append(unfired, s.Fault)
		}
	}
	return unfired
}

// choose picks the fault for a request, if any. The caller holds f.mu.
func (f *Fake) choose(r *http.Request, a *Attempt) *scripted {
	for _, s := range f.script {
		if s.spent() || !s.selects(r, a) {
			continue
		}
		// A rejection of a write that may have been applied would be a lie.
		if f.rejects(s.Fault) && (actions[s.Do].delivers && len(a.Writes) > 0 || slices.ContainsFunc(a.Writes, f.writes.mayBeApplied)) {
			continue
		}
		if s.Chance > 0 && f.chance.Float64() >= s.Chance {
			continue
		}
		s.fired++
		return s
	}
	return nil
}

func (f *Fake) rejects(fault Fault) bool {
	return fault.Do == DoReject || fault.Status != 0 && f.cfg.Dialect.Mean(fault.Status, []byte(fault.Body)).Final()
}
