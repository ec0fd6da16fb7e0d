package explore

import (
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
)

// serverStory is a run of requests that are new, retried, broken off, raced or
// made with borrowed keys, with kills among them.
type serverStory struct {
	*story
	routes map[string]scenarios.Route // by write
	entity string                     // the one that versioned edits are fighting over
	bulk   bool
}

func tellServerStory(base *story) {
	s := &serverStory{story: base, routes: map[string]scenarios.Route{}}
	if s.has(notification) {
		s.Start.Provider = scenarios.Provider(pick(base, scenarios.Provider("").Choices()))
	}
	if s.has(replica) {
		s.add(scenarios.Step{Launch: scenarios.Replica})
	}
	for n := range s.between(2, 6) {
		if n > 0 && s.oneIn(3) {
			s.upset()
		}
		if s.sometimes(burst) {
			s.burst()
			continue
		}
		send := s.anySend()
		switch how := s.any(hangUp, halfBody); {
		case s.oneIn(2):
		case how == hangUp:
			send.HangUp = new(fakeserver.Duration(pick(base, hangUpDelays)))
		case how == halfBody:
			send.Half = true
		}
		s.add(scenarios.Step{Send: &send})
	}
}

var hangUpDelays = []time.Duration{0, 300 * time.Microsecond, time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond, 12 * time.Millisecond, 30 * time.Millisecond}

func (s *serverStory) burst() {
	sends := []scenarios.Send{s.anySend()}
	for len(sends) < 3 && s.oneIn(2) {
		sends = append(sends, s.anySend())
	}
	for i := range sends {
		if len(sends) == 1 || s.oneIn(2) {
			sends[i].Copies = s.between(2, 6)
		}
	}
	s.add(scenarios.Step{Burst: sends})
}

func (s *serverStory) upset() {
	switch s.any(killServer, crash, manyWrites, notification) {
	case killServer:
		victim := scenarios.TheServer
		if s.sometimes(replica) {
			victim = scenarios.Replica
		}
		s.add(scenarios.Step{Kill: victim}, scenarios.Step{Launch: victim})
	case crash:
		s.add(scenarios.Step{Crash: streamName}, scenarios.Step{Launch: scenarios.TheServer})
		if s.oneIn(2) {
			s.add(scenarios.Step{Send: &scenarios.Send{Write: streamName + "#"}})
		}
	case manyWrites:
		if !s.bulk {
			s.bulk = true
			s.add(scenarios.Step{Send: &scenarios.Send{Write: bulkName, Count: s.between(5, 30)}})
		}
	case notification:
		s.add(waitUntil(scenarios.Concluded, pick(s.story, s.names), 0))
	default:
		s.add(scenarios.Step{Pause: aMoment})
	}
}

func (s *serverStory) anySend() (send scenarios.Send) {
	if s.sometimes(replica) {
		send.Via = scenarios.Replica
	}
	earlier := pick(s.story, s.names)
	if earlier != "" && s.oneIn(2) {
		send.Write = earlier
		send.NewKey = s.routes[earlier] == scenarios.NaturalRoute && s.oneIn(2)
		if s.routes[earlier] == "" && s.sometimes(rotatedToken) {
			send.As = scenarios.Rotated
		}
		return send
	}
	send.Write = s.newName()
	kind := s.any(naturalKey, versions)
	if earlier != "" {
		kind = s.any(naturalKey, versions, keyReuse, equalWrites, secondUser, secondRoute)
	}
	switch {
	case s.oneIn(4):
	case kind == naturalKey:
		send.Route = scenarios.NaturalRoute
	case kind == versions && s.entity == "":
		s.entity = "shipment"
		send.Entity = s.entity
	case kind == versions:
		send.Entity, send.Route = s.entity, scenarios.VersionedRoute
	case kind == keyReuse:
		send.KeyOf = earlier
	case kind == equalWrites:
		send.Like = earlier
	case kind == secondRoute:
		send.KeyOf, send.Like, send.Route = earlier, earlier, scenarios.SecondRoute
	case kind == secondUser:
		send.KeyOf, send.As = earlier, scenarios.Ben
		if s.sometimes(equalWrites) {
			send.Like = earlier
		}
	}
	s.routes[send.Write] = send.Route
	return send
}

func serverSamples() []sample {
	type step = scenarios.Step
	send := func(s scenarios.Send) step { return step{Send: &s} }
	// With an entity named, the first write asks for no key.
	a := send(scenarios.Send{Write: "a", Entity: "shipment"})
	samples := []sample{{notification, scenarios.Start{Provider: scenarios.ProviderOff}, []step{a}}}
	with := func(t trouble, second step) {
		samples = append(samples, sample{trouble: t, steps: []step{a, second}})
	}
	for _, s := range []step{
		{Burst: []scenarios.Send{{Write: "b", Copies: 2}}}, {Kill: scenarios.TheServer}, {Crash: streamName}, {Launch: scenarios.Replica},
	} {
		with(troubleOfStep(s), s)
	}
	with(retry, send(scenarios.Send{Write: "a"}))
	with(hangUp, send(scenarios.Send{Write: "a", HangUp: new(aMoment)}))
	with(halfBody, send(scenarios.Send{Write: "a", Half: true}))
	with(rotatedToken, send(scenarios.Send{Write: "a", As: scenarios.Rotated}))
	with(keyReuse, send(scenarios.Send{Write: "b", KeyOf: "a"}))
	with(equalWrites, send(scenarios.Send{Write: "b", Like: "a"}))
	with(secondUser, send(scenarios.Send{Write: "b", KeyOf: "a", As: scenarios.Ben}))
	with(secondRoute, send(scenarios.Send{Write: "b", KeyOf: "a", Like: "a", Route: scenarios.SecondRoute}))
	with(naturalKey, send(scenarios.Send{Write: "b", Route: scenarios.NaturalRoute}))
	with(versions, send(scenarios.Send{Write: "b", Entity: "shipment", Route: scenarios.VersionedRoute}))
	with(manyWrites, send(scenarios.Send{Write: bulkName, Count: 2}))
	return samples
}
