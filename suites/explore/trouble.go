package explore

import (
	"cmp"
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

// trouble is one kind of thing that can go wrong. Kinds are what a run turns on
// and off, what coverage counts, and what tells one failure from another. Each
// fault is a kind too.
type trouble string

// In client scenarios.
const (
	longRun      trouble = "long-run"
	tokenFault   trouble = "token-fault"
	expiry       trouble = "expire-tokens"
	offline      trouble = "offline"
	cut          trouble = "cut"
	reset        trouble = "reset"
	slowLink     trouble = "slow-link"
	killClient   trouble = "kill-client"
	closeTab     trouble = "close-tab"
	crashTab     trouble = "crash-tab"
	freeze       trouble = "freeze"
	secondClient trouble = "second-client"
	clockJump    trouble = "clock-jump"
	sameEntity   trouble = "same-entity"
	dependency   trouble = "dependency"
	officeEdit   trouble = "office-edit"
	deletion     trouble = "delete"
	undo         trouble = "undo"
	fullQueue    trouble = "full-queue"
)

// In server scenarios.
const (
	retry        trouble = "retry"
	burst        trouble = "burst"
	hangUp       trouble = "hang-up"
	halfBody     trouble = "half-body"
	keyReuse     trouble = "key-reuse"
	secondRoute  trouble = "second-route"
	naturalKey   trouble = "natural-key"
	rotatedToken trouble = "rotated-token"
	crash        trouble = "crash"
	replica      trouble = "replica"
	notification trouble = "notification"
)

// In both.
const (
	killServer  trouble = "kill-server"
	equalWrites trouble = "equal-writes"
	secondUser  trouble = "second-user"
	versions    trouble = "versions"
	manyWrites  trouble = "many-writes"
)

// levels gives the lowest claim that must withstand a trouble, where that is above retry-safe.
var levels = map[scenarios.Level][]trouble{
	scenarios.Durable: {longRun, offline, cut, reset, killClient, closeTab, crashTab, freeze, killServer, crash},
	scenarios.Complete: {
		tokenFault, expiry, secondClient, clockJump, dependency, officeEdit, deletion, undo, fullQueue,
		secondRoute, naturalKey, rotatedToken, replica, notification, secondUser, versions,
	},
}

// troublesIn lists the troubles of a scenario in order of first appearance.
func troublesIn(s *scenarios.Scenario) []trouble {
	t := troubleList{seen: map[string]bool{}}
	t.note(offline, s.Start.Offline)
	t.note(fullQueue, s.Start.CapBytes > 0)
	t.note(notification, s.Start.Provider != "")
	t.steps(s.Steps)
	return t.list
}

type troubleList struct {
	list []trouble
	seen map[string]bool // the entities of a client's writes, or the names of a server's
}

func (t *troubleList) note(kind trouble, present bool) {
	if present && !slices.Contains(t.list, kind) {
		t.list = append(t.list, kind)
	}
}

func (t *troubleList) again(name string) bool {
	seen := t.seen[name]
	t.seen[name] = true
	return seen
}

func (t *troubleList) steps(steps []scenarios.Step) {
	for _, s := range steps {
		switch {
		case s.Repeat != nil:
			t.steps(s.Repeat.Steps)
		case s.Fault != nil:
			t.note(troubleOfFault(*s.Fault), true)
			t.note(longRun, s.Fault.Times > retrySafeFailures)
		case s.Office != nil:
			t.note(officeEdit, t.again("office "+s.Office.Entity))
		case s.Write != nil:
			t.write(*s.Write)
		default:
			kind := troubleOfStep(s)
			t.note(kind, kind != "")
		}
		for _, send := range s.Sends() {
			t.send(send)
		}
	}
}

func (t *troubleList) write(w scenarios.Write) {
	t.note(sameEntity, t.again(cmp.Or(w.Entity, w.Name)) || w.Entities > 0 && w.Count > w.Entities)
	t.note(equalWrites, w.Like != "")
	t.note(dependency, len(w.After) > 0)
	t.note(versions, w.Version != nil)
	t.note(deletion, w.Delete)
	t.note(manyWrites, w.Count > 2)
}

func (t *troubleList) send(s scenarios.Send) {
	t.note(retry, t.again(s.Write))
	t.note(hangUp, s.HangUp != nil)
	t.note(halfBody, s.Half)
	t.note(keyReuse, s.KeyOf != "" && s.As != scenarios.Ben && s.Route == "")
	t.note(equalWrites, s.Like != "" && s.Route == "")
	t.note(secondUser, s.As == scenarios.Ben)
	t.note(rotatedToken, s.As == scenarios.Rotated)
	t.note(secondRoute, s.Route == scenarios.SecondRoute)
	t.note(naturalKey, s.Route == scenarios.NaturalRoute)
	t.note(versions, s.Route == scenarios.VersionedRoute)
	t.note(manyWrites, s.Count > 1)
}

// troubleOfStep is empty for a step that only waits, or that ends some trouble.
func troubleOfStep(s scenarios.Step) trouble {
	switch {
	case s.Fault != nil:
		return troubleOfFault(*s.Fault)
	case s.Network == scenarios.Offline, s.Network == scenarios.Cut, s.Network == scenarios.Reset:
		return trouble(s.Network)
	case s.Toxic != nil:
		return slowLink
	case s.SignIn == scenarios.Ben:
		return secondUser
	case s.Undo != "":
		return undo
	case s.Clock != nil:
		return clockJump
	case s.ExpireTokens:
		return expiry
	case s.Burst != nil:
		return burst
	case s.Crash != "":
		return crash
	case s.Kill.IsClient():
		return killClient
	case s.Kill != "":
		return killServer
	case s.CloseTab != "":
		return closeTab
	case s.CrashTab != "":
		return crashTab
	case s.Freeze != "":
		return freeze
	case s.Launch == scenarios.SecondClient:
		return secondClient
	case s.Launch == scenarios.Replica:
		return replica
	}
	return ""
}

// retrySafeFailures is how often in a row a retry-safe scenario may fail one write.
const retrySafeFailures = 2

// levelOf is the lowest claim that it is fair to hold to a scenario.
func levelOf(s *scenarios.Scenario) scenarios.Level {
	troubles := troublesIn(s)
	for _, level := range []scenarios.Level{scenarios.Complete, scenarios.Durable} {
		if slices.ContainsFunc(troubles, func(t trouble) bool { return slices.Contains(levels[level], t) }) {
			return level
		}
	}
	if needsQueue(s.Steps) {
		return scenarios.Durable
	}
	return scenarios.RetrySafe
}

// needsQueue reports whether the steps ask more than retries of a client. Writes
// that are unsettled together may share a batch, and so each other's failures.
func needsQueue(steps []scenarios.Step) bool {
	scripted := map[string]int{}     // failures, by write
	unsettled := map[string]string{} // entities, by write
	entityOf := map[string]string{}
	failures := 0
	for _, s := range steps {
		switch {
		case s.Fault != nil:
			scripted[s.Fault.Write] += failuresFrom(*s.Fault)
		case s.Wait != nil && s.Wait.Until == scenarios.Settled:
			if delete(unsettled, s.Wait.Write); len(unsettled) == 0 {
				failures = 0
			}
		case s.Write != nil:
			name := s.Write.Name
			entityOf[name] = cmp.Or(entityOf[s.Write.Like], s.Write.Entity, name)
			failures += scripted[name]
			for _, entity := range unsettled {
				if entity == entityOf[name] {
					return true
				}
			}
			if unsettled[name] = entityOf[name]; failures > retrySafeFailures || s.Write.Count > 0 {
				return true
			}
		}
	}
	return false
}
