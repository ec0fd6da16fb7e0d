// Package scenarios is the scenario format, its loader and the built-in catalog.
// A scenario only causes trouble; the rules judge what comes of it.
package scenarios

import (
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Format is the version of the scenario format that this package reads.
const Format = 1

// Scenario is one story of trouble.
type Scenario struct {
	Format  int     `yaml:"format" doc:"Version of the scenario format. The default is 1."`
	Name    string  `yaml:"name" doc:"What reports and known_failures call it. The default is the file's name."`
	About   string  `yaml:"about" doc:"The trouble, in one sentence."`
	Subject Subject `yaml:"subject" doc:"Which end is judged. The default is client."`
	Level   Level   `yaml:"level" doc:"The lowest claim that it tests. The default is retry-safe."`
	Race    bool    `yaml:"race" doc:"A bug shows here only some of the time, so a known failure may pass."`
	Needs   []Need  `yaml:"needs" doc:"What it needs beyond what its steps imply."`
	Start   Start   `yaml:"start" doc:"The world before the first step."`
	Steps   []Step  `yaml:"steps" doc:"What happens, in order."`

	Expect map[string]Expectation `yaml:"expect" doc:"How named writes must end, beyond what the rules ask. In a name, # stands for any number."`

	At strictyaml.Position `yaml:"-"`
}

// Subject is the end that a scenario judges.
type Subject string

// The subjects.
const (
	Client Subject = "client"
	Server Subject = "server"
)

// Choices lists the subjects.
func (Subject) Choices() []string { return []string{"client", "server"} }

// Level is how much a client or server claims. Each includes those before it.
type Level string

// The levels.
const (
	RetrySafe Level = "retry-safe"
	Durable   Level = "durable"
	Complete  Level = "complete"
)

// Choices lists the levels, lowest first.
func (Level) Choices() []string { return []string{"retry-safe", "durable", "complete"} }

// Rank orders levels from 0.
func (l Level) Rank() int { return slices.Index(l.Choices(), string(l)) }

// Rule names a promise.
type Rule string

// The rules; docs/rules.md states each.
const (
	Once       Rule = "once"
	NoLoss     Rule = "no-loss"
	StableKey  Rule = "stable-key"
	StableBody Rule = "stable-body"
	Order      Rule = "order"
	Drains     Rule = "drains"
	Honest     Rule = "honest"
	Final      Rule = "final"
	Paced      Rule = "paced"
	Isolated   Rule = "isolated"
	Reauth     Rule = "reauth"
	Owner      Rule = "owner"
	Depends    Rule = "depends"
	Capped     Rule = "capped"
	Private    Rule = "private"
	Merged     Rule = "merged"
	Replay     Rule = "replay"
	Bound      Rule = "bound"
	Scoped     Rule = "scoped"
	Recovers   Rule = "recovers"
	Notified   Rule = "notified"
	Expect     Rule = "expect"
)

// Choices lists the rules.
func (Rule) Choices() []string {
	return words(Once, NoLoss, StableKey, StableBody, Order, Drains, Honest, Final, Paced, Isolated, Reauth,
		Owner, Depends, Capped, Private, Merged, Replay, Bound, Scoped, Recovers, Notified, Expect)
}

// Need is something that a scenario needs and that its steps do not show.
type Need string

// The needs that a scenario can state.
const (
	NeedsReceipts Need = "receipts" // the server's replies carry a receipt that can be found
	NeedsNetwork  Need = "network"  // the client takes the online signal
)

// Choices lists the needs.
func (Need) Choices() []string { return words(NeedsReceipts, NeedsNetwork) }

// Start is the state of the world before a scenario's first step.
type Start struct {
	Offline      bool     `yaml:"offline" doc:"The client starts with no network."`
	RetryMS      int      `yaml:"retry_ms" doc:"Advise the client to wait this long between attempts, so that a step can land in its backoff."`
	TimeoutMS    int      `yaml:"timeout_ms" doc:"Advise the client to give an attempt this long."`
	CapBytes     int      `yaml:"cap_bytes" doc:"The ceiling of the client's queue."`
	RotateTokens bool     `yaml:"rotate_tokens" doc:"A refresh revokes the user's earlier tokens."`
	Provider     Provider `yaml:"provider" doc:"How the server's notification provider behaves."`
}

// Provider is a notification provider's behaviour, or its absence.
type Provider fakeserver.Provider

// ProviderOff runs the server with no provider configured.
const ProviderOff Provider = "off"

// Choices lists the behaviours.
func (Provider) Choices() []string {
	return words(fakeserver.ProviderAccepts, fakeserver.ProviderRefuses, fakeserver.ProviderSilent, fakeserver.Provider(ProviderOff))
}

// Expectation is how one write must end.
type Expectation struct {
	Applied *int  `yaml:"applied" doc:"How many effects it has."`
	Status  Shown `yaml:"status" doc:"What the user is left seeing."`
	Queued  bool  `yaml:"queued" doc:"The client accepted it without waiting for the network."`

	At strictyaml.Position `yaml:"-"`
}

// Shown is what a user sees of a write.
type Shown string

// What a user can see. Unsent is for expectations: either pending or attention.
const (
	Sent      Shown = "sent"
	Pending   Shown = "pending"
	Attention Shown = "attention"
	Unsent    Shown = "unsent"
	Undone    Shown = "undone"
)

// Choices lists what can be expected.
func (Shown) Choices() []string { return words(Sent, Pending, Attention, Unsent, Undone) }

func words[T ~string](values ...T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}
