package explore

import (
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
)

// clientStory is a few episodes. In each, the user makes writes, perhaps during
// an outage; their attempts meet faults; and upsets strike at the moments that
// those faults make: a request held, a reply just heard, a write just settled.
type clientStory struct {
	*story
	// gentle keeps to what a client without a queue can be asked: a write at a time, and few failures.
	gentle  bool
	timeout time.Duration // the client's
	chains  map[string][]fakeserver.Fault
	bulk    bool
}

func tellClientStory(base *story, gentle bool, timeout time.Duration) {
	s := &clientStory{story: base, gentle: gentle, timeout: timeout, chains: map[string][]fakeserver.Fault{}}
	s.Expect = map[string]scenarios.Expectation{}
	if s.sometimes(fullQueue) && s.oneIn(3) {
		s.overflow()
		return
	}
	if s.has(secondClient) {
		s.add(scenarios.Step{Launch: scenarios.SecondClient})
	}
	if s.has(slowLink) {
		s.add(scenarios.Step{Toxic: new(pick(base, toxics))})
	}
	// A longer backoff lets upsets land inside it, but would drag out a long run.
	if !s.has(longRun) && s.oneIn(3) {
		s.Start.RetryMS = 300
	}
	for range pick(base, []int{1, 1, 1, 1, 2, 2, 3}) {
		s.episode()
	}
}

// toxics only slow the link. One that broke it would lose replies that the fake takes for delivered.
var toxics = []scenarios.Toxic{
	{Type: "latency", Stream: "both", Attributes: map[string]any{"latency": 20, "jitter": 10}},
	{Type: "slicer", Attributes: map[string]any{"average_size": 32, "size_variation": 8, "delay": 1000}},
	{Type: "bandwidth", Stream: "both", Attributes: map[string]any{"rate": 64}},
}

const capBytes = 20_000

func overflowing() scenarios.Step {
	return scenarios.Step{Write: &scenarios.Write{Name: bulkName, Count: 30, Pad: 900}}
}

func (s *clientStory) overflow() {
	s.Start.Offline, s.Start.CapBytes = true, capBytes
	s.add(overflowing())
	s.upset(nil)
	s.add(scenarios.Step{Network: scenarios.Online})
}

func (s *clientStory) episode() {
	var outage trouble
	if !s.oneIn(3) {
		outage = s.any(offline, cut)
	}
	first := len(s.names)
	if outage == offline && len(s.Steps) == 0 && s.oneIn(2) {
		s.Start.Offline = true
	} else if outage != "" {
		s.begin(outage)
	}
	if s.has(expiry) && s.oneIn(3) {
		s.begin(expiry)
	}
	s.writes()
	if outage != "" {
		if s.oneIn(2) {
			s.add(waitUntil(scenarios.Blocked, "", 0))
		}
		if s.oneIn(2) {
			s.upset(nil)
		}
		s.add(scenarios.Step{Network: scenarios.Online})
	} else if s.oneIn(8) {
		s.upset(nil)
	}
	made := s.names[first:]
	for _, name := range made {
		s.follow(name)
	}
	for _, name := range s.names[first:] {
		if s.gentle || s.oneIn(3) {
			s.settle(name)
		}
	}
	if s.oneIn(3) {
		s.upset(nil)
	}
}

// settle stakes drains on the wait if the link is slow: healing it would hide a client that cannot cope.
func (s *clientStory) settle(name string) {
	step := waitUntil(scenarios.Settled, name, 0)
	if s.has(slowLink) {
		step.Wait.OrBreaks = scenarios.Drains
	}
	s.add(step)
}

func (s *clientStory) writes() {
	if s.sometimes(versions) {
		s.edits()
		return
	}
	if s.sometimes(deletion) {
		name := s.write(scenarios.Write{Delete: true})
		if s.sometimes(undo) {
			s.add(scenarios.Step{Undo: name})
		}
	}
	s.write(s.anyWrite())
	for n := 1; n < 3 && !s.gentle && s.oneIn(2); n++ {
		s.write(s.anyWrite())
	}
	if !s.bulk && s.sometimes(manyWrites) {
		s.bulk = true
		s.add(scenarios.Step{Write: &scenarios.Write{Name: bulkName, Count: s.between(4, 20), Entities: s.between(1, 5)}})
	}
}

func (s *clientStory) anyWrite() (w scenarios.Write) {
	earlier := pick(s.story, s.names)
	if s.sometimes(secondClient) {
		w.Via = scenarios.SecondClient
	}
	if earlier != "" && s.sometimes(equalWrites) {
		w.Like = earlier
		return w
	}
	if s.has(sameEntity) && !s.oneIn(4) {
		w.Entity = "shipment"
	}
	if earlier != "" && s.sometimes(dependency) {
		w.After = []string{earlier}
	}
	if s.oneIn(8) {
		w.Pad = 1000
	}
	return w
}

// edits are made from version 1 of an entity, which the office may edit meanwhile.
func (s *clientStory) edits() {
	entity := "order-" + letter(len(s.names))
	office := func(name string, set map[string]any) {
		s.add(scenarios.Step{Office: &scenarios.Write{Name: entity + "-" + name, Entity: entity, Set: set}})
	}
	office("created", map[string]any{"crates": 10, "handling": "none"})
	for n := range s.between(1, 2) {
		edit := scenarios.Write{Entity: entity, Version: new(1), Set: map[string]any{"crates": 14 + n}}
		if n == 0 && s.sometimes(deletion) {
			edit.Set, edit.Delete = nil, true
		} else if n > 0 && s.oneIn(2) {
			edit.Set = map[string]any{"handling": "chilled"}
		}
		s.write(edit)
	}
	if s.has(officeEdit) {
		office("edited", pick(s.story, []map[string]any{{"crates": 12}, {"handling": "fragile"}}))
	}
}

// write scripts the faults that a write's attempts will meet, and makes it.
func (s *clientStory) write(w scenarios.Write) string {
	w.Name = s.newName()
	choices := slices.DeleteFunc(slices.Clone(faults), func(f fakeserver.Fault) bool { return !s.has(troubleOfFault(f)) })
	length := pick(s.story, []int{0, 1, 1, 1, 2, 2, 3})
	for failures := 0; len(choices) > 0 && len(s.chains[w.Name]) < length; {
		f := pick(s.story, choices)
		f.Write = w.Name
		if isQuick(f) && failures == 0 && s.sometimes(longRun) {
			f.Times = fakeserver.Times(pick(s.story, []int{4, 12, 24}))
		}
		if f.For > 0 && s.oneIn(2) {
			f.For += fakeserver.Duration(s.timeout)
		}
		if failures += failuresFrom(f); s.gentle && failures > retrySafeFailures {
			break
		}
		s.chains[w.Name] = append(s.chains[w.Name], f)
		s.add(scenarios.Step{Fault: &f})
		// A fault after this one might never fire, which wastes the run.
		if mayBeLast(f) && !s.oneIn(8) {
			break
		}
	}
	s.add(scenarios.Step{Write: &w})
	return w.Name
}

// follow goes through a write's attempts, and strikes at some of them.
func (s *clientStory) follow(name string) {
	chain := s.chains[name]
	if len(chain) == 0 && s.oneIn(4) {
		s.add(waitUntil(scenarios.Answered, name, 0))
		s.upset(nil)
	}
	for i, f := range chain {
		switch {
		case keepsWaiting(f):
			letGo := scenarios.Step{Drop: name}
			if i == len(chain)-1 && s.oneIn(2) {
				letGo = scenarios.Step{Release: name}
			}
			s.add(waitUntil(scenarios.Held, name, count(chain[:i+1], holds)))
			s.upset(&letGo)
		case holds(f) && i == len(chain)-1:
			s.add(waitUntil(pick(s.story, []scenarios.Event{scenarios.Answered, scenarios.Settled}), name, 0))
			s.upset(&scenarios.Step{Release: name})
		case !s.oneIn(3):
			s.add(waitUntil(scenarios.Answered, name, i+1))
			if !s.oneIn(3) {
				s.add(scenarios.Step{Pause: aMoment})
			}
			s.upset(nil)
		}
	}
}

// upset begins some troubles, takes the step between them if there is one, and ends them in any order.
func (s *clientStory) upset(between *scenarios.Step) {
	var ends []scenarios.Step
	for range s.between(1, 2) {
		if !s.gentle && s.oneIn(4) {
			s.write(s.anyWrite())
		}
		ends = append(ends, s.begin(s.any(killClient, closeTab, crashTab, killServer, offline, cut, reset, expiry, freeze, secondUser, clockJump))...)
	}
	if s.oneIn(4) {
		s.add(scenarios.Step{Pause: aMoment}, scenarios.Step{Look: true})
	}
	if between != nil {
		ends = append(ends, *between)
	}
	s.chance.Shuffle(len(ends), func(i, j int) { ends[i], ends[j] = ends[j], ends[i] })
	for _, end := range ends {
		s.add(end)
		if s.oneIn(6) {
			s.add(scenarios.Step{Pause: aMoment})
		}
	}
}

// begin starts a trouble, and returns what ends it.
func (s *clientStory) begin(t trouble) []scenarios.Step {
	client := scenarios.TheClient
	if s.sometimes(secondClient) && s.oneIn(2) {
		client = scenarios.SecondClient
	}
	var begin, end scenarios.Step
	switch t {
	case killClient:
		begin.Kill, end.Launch = client, client
	case closeTab:
		begin.CloseTab, end.Launch = client, client
	case crashTab:
		begin.CrashTab, end.Launch = client, client
	case freeze:
		begin.Freeze, end.Thaw = client, client
	case killServer:
		begin.Kill, end.Launch = scenarios.TheServer, scenarios.TheServer
	case offline, cut, reset:
		begin.Network, end.Network = scenarios.Network(t), scenarios.Online
	case secondUser:
		begin.SignIn, end.SignIn = scenarios.Ben, scenarios.Ana
	case clockJump:
		begin.Clock, end.Clock = new(fakeserver.Duration(pick(s.story, []time.Duration{24 * time.Hour, -24 * time.Hour}))), new(fakeserver.Duration(0))
	case expiry:
		for n := 0; n < 2 && s.sometimes(tokenFault); n++ {
			s.add(scenarios.Step{Fault: new(pick(s.story, tokenFaults))})
		}
		begin.ExpireTokens = true
	}
	s.add(begin)
	switch {
	case t == secondUser && s.oneIn(2):
		s.mustDrain(s.write(scenarios.Write{}))
	case end.Thaw != "" || end.Launch.IsClient():
		// The instance that is left, if there is one, must take over.
		s.mustDrain(pick(s.story, s.names))
	}
	if t == reset || t == expiry {
		return nil
	}
	return []scenarios.Step{end}
}

func (s *clientStory) mustDrain(name string) {
	s.add(scenarios.Step{Wait: &scenarios.Wait{Write: name, Until: scenarios.Applied, OrBreaks: scenarios.Drains}})
}

func clientSamples() []sample {
	type step = scenarios.Step
	write := func(w scenarios.Write) step { return step{Write: &w} }
	a, settled := write(scenarios.Write{Name: "a"}), waitUntil(scenarios.Settled, "a", 0)
	created := step{Office: &scenarios.Write{Name: "created", Entity: "order"}}
	edit := write(scenarios.Write{Name: "b", Entity: "order", Version: new(1)})
	remove := write(scenarios.Write{Name: "b", Delete: true})
	var samples []sample
	with := func(t trouble, steps ...step) {
		samples = append(samples, sample{trouble: t, steps: append([]step{a}, steps...)})
	}
	for _, f := range faults {
		f.Write = "a"
		with(troubleOfFault(f), step{Fault: &f})
	}
	for _, s := range []step{
		{Network: scenarios.Offline}, {Network: scenarios.Cut}, {Network: scenarios.Reset}, {Toxic: &toxics[0]},
		{Kill: scenarios.TheClient}, {CloseTab: scenarios.TheClient}, {CrashTab: scenarios.TheClient}, {Kill: scenarios.TheServer},
		{Freeze: scenarios.TheClient}, {Launch: scenarios.SecondClient}, {SignIn: scenarios.Ben}, {Clock: new(aWhile)},
		{ExpireTokens: true}, {Fault: &tokenFaults[0]},
	} {
		with(troubleOfStep(s), s)
	}
	with(longRun, step{Fault: &fakeserver.Fault{Write: "a", Do: fakeserver.DoDropRequest, Times: 4}})
	with(sameEntity, settled, write(scenarios.Write{Name: "b", Entity: "a"}))
	with(equalWrites, settled, write(scenarios.Write{Name: "b", Like: "a"}))
	with(dependency, write(scenarios.Write{Name: "b", After: []string{"a"}}))
	with(manyWrites, write(scenarios.Write{Name: bulkName, Count: 3, Entities: 1}))
	with(versions, created, edit)
	with(officeEdit, created, edit)
	with(deletion, remove)
	with(undo, remove, step{Undo: "b"})
	return append(samples, sample{fullQueue, scenarios.Start{Offline: true, CapBytes: capBytes}, []step{overflowing()}})
}
