package explore

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/scenarios"
)

// serverWalk follows a server scenario step by step, knowing only what must be
// true of any correct server.
type serverWalk struct {
	processes
	notifies bool
	streamed bool
	writes   map[string]*sentWrite
	firstTo  map[string]*sentWrite // by entity, where one is named
}

type sentWrite struct {
	scenarios.Send      // its first mention
	saved          bool // for sure
	contested      bool // another write may have taken its key first
	borrowers      []scenarios.Send
}

// plain reports whether other writes may borrow its key or content.
func (w *sentWrite) plain() bool {
	return w != nil && w.Entity == "" && w.Like == "" && w.KeyOf == "" && w.Route == "" && w.Count == 0 && w.As != scenarios.Ben
}

func newServerWalk(s *scenarios.Scenario) *serverWalk {
	return &serverWalk{
		processes: newProcesses(scenarios.Server), notifies: s.Start.Provider != "",
		writes: map[string]*sentWrite{}, firstTo: map[string]*sentWrite{},
	}
}

func (w *serverWalk) allows(s *scenarios.Step) bool {
	switch {
	case s.Send != nil && strings.Contains(s.Send.Write, "#"):
		return w.streamed && w.awake(scenarios.TheServer)
	case s.Send != nil:
		allowed := w.send(*s.Send)
		if allowed && s.Send.HangUp == nil && !s.Send.Half {
			w.answered(*s.Send)
		}
		return allowed
	case s.Burst != nil:
		s.Burst = slices.DeleteFunc(s.Burst, func(send scenarios.Send) bool { return !w.send(send) })
		for _, send := range s.Burst {
			w.answered(send)
		}
		return len(s.Burst) > 0
	case s.Crash != "":
		allowed := w.processes.allows(&scenarios.Step{Kill: scenarios.TheServer})
		w.streamed = w.streamed || allowed
		return allowed
	case s.Wait != nil:
		write := w.writes[s.Wait.Write]
		return w.notifies && write != nil && write.saved && w.awake(scenarios.TheServer)
	}
	return w.processes.allows(s)
}

func (w *serverWalk) answered(s scenarios.Send) {
	write := w.writes[s.Write]
	write.saved = write.saved || !write.contested && write.KeyOf == "" && write.Route == ""
}

func (w *serverWalk) send(s scenarios.Send) bool {
	// An unanswered write is retried at the server itself, so the replica alone will not do.
	if !w.awake(scenarios.TheServer) || !w.awake(cmp.Or(s.Via, scenarios.TheServer)) {
		return false
	}
	if write := w.writes[s.Write]; write != nil {
		// Under a new key, only a natural id makes it the same write.
		return write.Count == 0 && (!s.NewKey || write.Route == scenarios.NaturalRoute) && (s.As == "" || write.plain())
	}
	if s.NewKey || !w.borrow(s) {
		return false
	}
	first := w.firstTo[s.Entity]
	if (s.Route == scenarios.VersionedRoute) != (first != nil) || first != nil && !first.saved {
		return false
	}
	w.writes[s.Write] = &sentWrite{Send: s}
	if s.Entity != "" && first == nil {
		w.firstTo[s.Entity] = w.writes[s.Write]
	}
	return true
}

// borrow reports whether a new write can take the key or content that it names.
func (w *serverWalk) borrow(s scenarios.Send) bool {
	name := cmp.Or(s.KeyOf, s.Like)
	if name == "" {
		return s.Route != scenarios.SecondRoute
	}
	lender := w.writes[name]
	rival := s.Like == "" && s.As != scenarios.Ben
	if !lender.plain() || !rival && !lender.saved {
		return false
	}
	// Two that borrowed alike would be rivals or retries of each other.
	if !rival && s.KeyOf != "" && slices.ContainsFunc(lender.borrowers, func(b scenarios.Send) bool { return b.As == s.As && b.Route == s.Route && b.KeyOf != "" }) {
		return false
	}
	lender.contested = lender.contested || rival && !lender.saved
	lender.borrowers = append(lender.borrowers, s)
	return true
}
