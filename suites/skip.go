package suites

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
)

// Skip says why a scenario cannot apply to the target, and which setting would
// enable it. It is empty for one that can run.
func (s *Suite) Skip(scenario *scenarios.Scenario) string {
	plan, _ := scenario.Plan() // Run reports a scenario that has none
	return s.skip(scenario, plan)
}

func (s *Suite) skip(scenario *scenarios.Scenario, plan []scenarios.Step) string {
	cfg := &s.target.Config
	claim := map[scenarios.Subject]scenarios.Level{scenarios.Client: cfg.Client.Level, scenarios.Server: cfg.Server.Level}[scenario.Subject]
	if claim != "" && scenario.Level.Rank() > claim.Rank() {
		return fmt.Sprintf("it tests level %s, and %s.level claims %s", scenario.Level, scenario.Subject, claim)
	}
	n := needs{Suite: s, calibration: s.calibrations[scenario.Subject], entities: map[string]bool{}}
	reason := n.start(scenario)
	for _, step := range plan {
		if reason = cmp.Or(reason, n.step(step)); reason != "" {
			break
		}
	}
	return reason
}

// needs finds the first thing that a scenario needs and the target lacks.
type needs struct {
	*Suite
	calibration *calibration // nil before the preflight, when all that it would show is assumed
	entities    map[string]bool
}

func unless(have bool, format string, args ...any) string {
	if have {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (n needs) can(wanted bool, capability string) string {
	return unless(!wanted || n.calibration == nil || slices.Contains(n.calibration.can, capability), "the adapter does not list %q in can", capability)
}

func (n needs) start(scenario *scenarios.Scenario) string {
	server, traits := n.target.Config.Server, n.target.Server.Traits()
	if scenario.Subject == scenarios.Server {
		notifies := scenario.Start.Provider != ""
		return cmp.Or(
			unless(traits.Wire != StandInWire, "the stand-in is not under test; give server.command or server.url"),
			unless(server.Write != nil, "it needs server.write, to make a write"),
			unless(!notifies || server.Notifications != nil, "it needs server.notifications"),
			unless(!notifies || server.URL == "", "it gives the server its provider at launch, so it needs server.command"),
		)
	}
	receipt := "server.receipt"
	if traits.Wire == StandInWire {
		receipt = "{{receipt}} in the JSON body of server.stand_in"
	}
	return cmp.Or(
		n.can(scenario.Start.CapBytes > 0, adapter.CanCap),
		n.can(scenario.Start.RotateTokens, adapter.CanAuth),
		n.can(slices.Contains(scenario.Needs, scenarios.NeedsNetwork), adapter.CanNetwork),
		unless(!slices.Contains(scenario.Needs, scenarios.NeedsReceipts) || server.Receipt != "", "it needs %s, to find the receipt in a reply", receipt),
	)
}

func (n needs) step(s scenarios.Step) string {
	server := n.target.Config.Server
	reason := cmp.Or(
		n.killable(cmp.Or(s.Ends(), s.Freeze)),
		n.can(s.ExpireTokens, adapter.CanAuth),
		n.can(s.SignIn != "", adapter.CanUsers),
		n.can(s.Undo != "", adapter.CanDelete),
		n.can(s.Clock != nil, adapter.CanClock),
		n.can(s.Launch == scenarios.SecondClient, adapter.CanShared),
		unless(s.SignIn != scenarios.Ben || n.twoUsers() || n.target.Server.Traits().Wire == StandInWire, needsSecondUser),
		unless(s.Launch != scenarios.Replica || server.Replicas || server.ReplicaURL != "", "it needs server.replicas: true, or server.replica_url"),
		unless(s.Office == nil || server.Versions != nil && server.Versions.Write.Uses("payload"), "it needs server.versions, with {{payload}} in its write"),
	)
	switch {
	case s.Crash != "":
		reason = cmp.Or(reason, n.killable(scenarios.TheServer), n.keyed())
	case s.Fault != nil:
		reason = cmp.Or(reason, n.fault(*s.Fault))
	case s.Write != nil:
		w := s.Write
		reason = cmp.Or(reason, n.can(w.Version != nil, adapter.CanConflicts), n.can(len(w.After) > 0, adapter.CanDepends), n.can(w.Delete, adapter.CanDelete),
			n.again(cmp.Or(w.Entity, w.Like, w.Name)))
	}
	for _, send := range s.Sends() {
		reason = cmp.Or(reason, n.send(send))
	}
	return reason
}

const needsSecondUser = "it needs a second entry in server.users, with other headers than the first"

func (n needs) twoUsers() bool {
	users := n.target.Config.Server.Users
	return len(users) > 1 && !n.isFirstUser(users[1])
}

func (n needs) isFirstUser(headers config.Headers) bool {
	users := n.target.Config.Server.Users
	return len(users) > 0 && maps.Equal(headers, users[0])
}

func (n needs) killable(p scenarios.Process) string {
	traits := n.target.Server.Traits()
	if p.IsClient() {
		traits = n.target.Client.Traits()
	}
	return unless(p == "" || traits.CannotKill == "", "the %s cannot be killed: %s", p, traits.CannotKill)
}

func (n needs) keyed() string {
	return unless(!n.target.Config.Key.None || n.target.Server.Traits().Wire == ReferenceWire, "it is about keys, and key is none")
}

// again notes a write to an entity, which some APIs allow only once.
func (n needs) again(entity string) string {
	if !n.entities[entity] {
		n.entities[entity] = true
		return ""
	}
	return cmp.Or(
		unless(!n.target.Config.Key.Natural, "it writes twice to one entity, and key.natural allows an entity one write"),
		unless(n.calibration == nil || !n.calibration.onePerEntity, "it writes twice to one entity, and the server refused that in the preflight"),
	)
}

func (n needs) fault(f fakeserver.Fault) string {
	cfg, wire := &n.target.Config, n.target.Server.Traits().Wire
	var usual dialect.Dialect
	reply, meant := f.Wording, usual.Mean(f.Status, []byte(f.Body))
	switch f.Do {
	case fakeserver.DoReject:
		reply, meant = cfg.Replies.Rejection(), dialect.Rejected
		reply.Body = config.Sample(reply.Body, cfg.Replies.RejectedItem)
	case fakeserver.DoInFlight:
		reply, meant = cfg.Replies.StillInFlight(), dialect.Retry
	case fakeserver.DoPortalRedirect:
		reply, meant = dialect.Wording{Status: http.StatusFound}, dialect.Retry
	}
	return cmp.Or(
		n.can(f.Token, adapter.CanAuth),
		unless(f.Do != fakeserver.DoReject || wire != OwnWire || cfg.Replies.Rejected != nil, "it needs replies.rejected, to word a rejection as this server does"),
		unless(f.Do != fakeserver.DoInFlight || wire == ReferenceWire || cfg.Replies.InFlight != nil, `it needs replies.in_flight, to word "in flight" as this server does`),
		unless(reply.Status == 0 || cfg.Mean(reply.Status, []byte(reply.Body)) == meant, "statuses or replies gives %d another meaning in this API", reply.Status),
	)
}

func (n needs) send(s scenarios.Send) string {
	server := n.target.Config.Server
	reason := cmp.Or(
		unless(server.Route(s.Route) != nil, "it needs %s", routeSettings[s.Route]),
		unless(s.As != scenarios.Ben || n.twoUsers(), needsSecondUser),
		unless(s.As != scenarios.Rotated || server.Rotated != nil && !n.isFirstUser(server.Rotated), "it needs server.rotated, the first user's headers under another token"),
	)
	// Without keys, only natural ids and versions can make a retry safe.
	if s.Route == "" && !s.NewKey && s.Entity == "" || s.KeyOf != "" {
		reason = cmp.Or(reason, n.keyed())
	}
	if s.Like != "" && s.Route == "" && n.calibration != nil && n.calibration.onePerEntity {
		return cmp.Or(reason, "it writes twice to one entity, and the server refused that in the preflight")
	}
	return reason
}
