package explore

import (
	"cmp"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
)

// edit makes a scenario simpler. It leaves a blank in place of a step that it
// removes, so that several edits of one scenario can be made together.
type edit func(*scenarios.Scenario)

// edited returns a fair copy of s with the edits made.
func edited(s *scenarios.Scenario, edits ...edit) *scenarios.Scenario {
	s = new(*s)
	s.Steps = slices.Clone(s.Steps)
	for i := range s.Steps {
		step := &s.Steps[i]
		step.Write, step.Office, step.Fault = copyOf(step.Write), copyOf(step.Office), copyOf(step.Fault)
		step.Wait, step.Send, step.Burst = copyOf(step.Wait), copyOf(step.Send), slices.Clone(step.Burst)
	}
	for _, change := range edits {
		change(s)
	}
	makeFair(s)
	return s
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func blank(from, to int) edit {
	return func(s *scenarios.Scenario) { clear(s.Steps[from:to]) }
}

func only(stays func(int, scenarios.Step) bool) edit {
	return func(s *scenarios.Scenario) {
		for i, step := range s.Steps {
			if !stays(i, step) {
				s.Steps[i] = scenarios.Step{}
			}
		}
	}
}

// removals take out the end of a scenario, its beginning, a write, all other writes or a step.
func removals(s *scenarios.Scenario) []edit {
	var edits []edit
	if n := len(s.Steps); n > 6 {
		edits = append(edits, blank(n/2, n), blank(0, n/2))
	}
	for i, step := range s.Steps {
		// Most real failures need one write, and often just one of its faults.
		if step.Write != nil {
			edits = append(edits, only(func(_ int, other scenarios.Step) bool {
				return other.Write == nil || other.Write.Name == step.Write.Name
			}))
		} else if step.Fault != nil {
			edits = append(edits, only(func(j int, other scenarios.Step) bool {
				return j == i || other.Write != nil && other.Write.Name == step.Fault.Write
			}))
		}
		for j, send := range step.Sends() {
			edits = append(edits, func(s *scenarios.Scenario) { forget(s, send.Write) })
			if step.Burst != nil {
				edits = append(edits, func(s *scenarios.Scenario) {
					if burst := s.Steps[i].Burst; j < len(burst) {
						burst[j] = scenarios.Send{NewKey: true} // which no walk allows
					}
				})
			}
		}
		// Later steps go first, since they often only wait for what earlier ones did.
		edits = append(edits, blank(len(s.Steps)-1-i, len(s.Steps)-i))
	}
	return append(edits, func(s *scenarios.Scenario) { s.Start.Offline = false })
}

// forget removes every request of a write, whose retries would otherwise make it anew.
func forget(s *scenarios.Scenario, name string) {
	for i := range s.Steps {
		step := &s.Steps[i]
		step.Burst = slices.DeleteFunc(step.Burst, func(send scenarios.Send) bool { return send.Write == name })
		if step.Send != nil && step.Send.Write == name {
			step.Send = nil
		}
	}
}

// simplifications take the details out of steps. Most change nothing, and are then not run.
func simplifications(s *scenarios.Scenario) []edit {
	edits := []edit{
		func(s *scenarios.Scenario) { s.Start.RetryMS = 0 },
		func(s *scenarios.Scenario) { s.Start.TimeoutMS = 0 },
		func(s *scenarios.Scenario) { s.Start.Provider = "" },
		unversion,
	}
	for i, step := range s.Steps {
		switch {
		case step.Write != nil:
			edits = append(edits, within(func(s *scenarios.Scenario) *scenarios.Write { return s.Steps[i].Write },
				func(w *scenarios.Write) { w.Entity = "" },
				func(w *scenarios.Write) { w.Like = "" },
				func(w *scenarios.Write) { w.After = nil },
				func(w *scenarios.Write) { w.Via = "" },
				func(w *scenarios.Write) { w.Delete = false },
				func(w *scenarios.Write) { *w = scenarios.Write{Name: w.Name} },
				func(w *scenarios.Write) { w.Pad = 0 },
				func(w *scenarios.Write) { w.Entities = min(w.Entities, 1) },
				func(w *scenarios.Write) { w.Count -= w.Count / 2 },
			)...)
		case step.Fault != nil:
			edits = append(edits, within(func(s *scenarios.Scenario) *fakeserver.Fault { return s.Steps[i].Fault },
				func(f *fakeserver.Fault) { f.Times = 0 },
				func(f *fakeserver.Fault) { f.Times -= f.Times / 2 },
			)...)
		case step.Wait != nil:
			edits = append(edits, within(func(s *scenarios.Scenario) *scenarios.Wait { return s.Steps[i].Wait },
				func(w *scenarios.Wait) { w.Count = 0 },
				func(w *scenarios.Wait) { w.OrBreaks = "" },
			)...)
		}
		for j := range step.Sends() {
			edits = append(edits, within(func(s *scenarios.Scenario) *scenarios.Send { return nthSend(s.Steps[i], j) },
				func(send *scenarios.Send) { send.Via = "" },
				func(send *scenarios.Send) { send.HangUp, send.Half = nil, false },
				func(send *scenarios.Send) { *send = scenarios.Send{Write: send.Write, Copies: send.Copies} },
				func(send *scenarios.Send) { send.Count -= send.Count / 2 },
			)...)
		}
		if step.Burst != nil {
			edits = append(edits, inTurn(i))
		}
	}
	return edits
}

// inTurn sends a burst's requests one after another. All but the first go at the
// end, so that the other steps keep their places.
func inTurn(i int) edit {
	return func(s *scenarios.Scenario) {
		for j, send := range s.Steps[i].Burst {
			if send.Copies = 0; j == 0 {
				s.Steps[i] = scenarios.Step{Send: &send}
			} else {
				s.Steps = append(s.Steps, scenarios.Step{Send: &send})
			}
		}
	}
}

// unversion makes plain writes of all edits at once, since an entity has versions for all its writes or for none.
func unversion(s *scenarios.Scenario) {
	for i, step := range s.Steps {
		if step.Office != nil {
			s.Steps[i] = scenarios.Step{}
		} else if step.Write != nil {
			step.Write.Version, step.Write.Set = nil, nil
		}
	}
}

func nthSend(step scenarios.Step, n int) *scenarios.Send {
	if n < len(step.Burst) {
		return &step.Burst[n]
	}
	return step.Send
}

// within turns changes to one part of a scenario into edits, which do nothing if another has removed that part.
func within[T any](find func(*scenarios.Scenario) *T, changes ...func(*T)) (edits []edit) {
	for _, change := range changes {
		edits = append(edits, func(s *scenarios.Scenario) {
			if part := find(s); part != nil {
				change(part)
			}
		})
	}
	return edits
}

// steadier lists scenarios that may make certain what s shows by luck: each gives
// one write time to leave, or holds it or a refresh, before the next trouble strikes.
func steadier(s *scenarios.Scenario) (list []*scenarios.Scenario) {
	insert := func(at int, steps ...scenarios.Step) edit {
		return func(s *scenarios.Scenario) { s.Steps = slices.Insert(s.Steps, at, steps...) }
	}
	for i, step := range s.Steps {
		if step.ExpireTokens {
			list = append(list, edited(s, insert(i, scenarios.Step{Fault: &fakeserver.Fault{Token: true, Do: fakeserver.DoBlackhole}})))
		}
		if step.Write == nil {
			continue
		}
		name := step.Write.Name
		next := i + 1 + max(0, slices.IndexFunc(s.Steps[i+1:], func(s scenarios.Step) bool { return s.Fault == nil && (s.Write != nil || troubleOfStep(s) != "") }))
		list = append(list, edited(s, insert(next, waitUntil(scenarios.Answered, name, 0), scenarios.Step{Pause: aMoment})))
		for _, hold := range []fakeserver.Action{fakeserver.DoHold, fakeserver.DoHoldReply} {
			list = append(list, edited(s, insert(next, waitUntil(scenarios.Held, name, 0)), insert(0, scenarios.Step{Fault: &fakeserver.Fault{Write: name, Do: hold}})))
		}
	}
	return list
}

// rename changes every name of a write or an entity, in a scenario that shares nothing with another.
func rename(s *scenarios.Scenario, write, entity func(string) string) {
	each := func(change func(string) string, names ...*string) {
		for _, name := range names {
			if *name != "" {
				*name = change(*name)
			}
		}
	}
	for i := range s.Steps {
		step := &s.Steps[i]
		each(write, &step.Release, &step.Drop, &step.Undo)
		switch w := step.Write; {
		case w != nil:
			each(write, &w.Name, &w.Like)
			each(entity, &w.Entity)
			w.After = slices.Clone(w.After)
			for j := range w.After {
				each(write, &w.After[j])
			}
		case step.Fault != nil:
			each(write, &step.Fault.Write)
		case step.Wait != nil:
			each(write, &step.Wait.Write)
		}
		for j := range step.Sends() {
			send := nthSend(*step, j)
			each(write, &send.Write, &send.Like, &send.KeyOf)
			each(entity, &send.Entity)
		}
	}
}

// relettered names the writes that are left a, b, c again.
func relettered(s *scenarios.Scenario) *scenarios.Scenario {
	letters := map[string]string{}
	return edited(s, func(s *scenarios.Scenario) {
		rename(s, func(name string) string {
			if name != bulkName && name != streamName+"#" && letters[name] == "" {
				letters[name] = letter(len(letters))
			}
			return cmp.Or(letters[name], name)
		}, func(entity string) string { return entity })
	})
}

// repeated gives a race among a server's requests many chances in one run.
func repeated(s *scenarios.Scenario) *scenarios.Scenario {
	const rounds = 10
	s = edited(s)
	numbered := func(name string) string {
		if name == streamName+"#" {
			return name
		}
		return name + "#"
	}
	rename(s, numbered, numbered)
	once := 0
	if s.Steps[0].Launch == scenarios.Replica {
		once = 1
	}
	s.Steps = append(s.Steps[:once:once], scenarios.Step{Repeat: &scenarios.Repeat{Times: rounds, Steps: s.Steps[once:]}})
	return s
}
