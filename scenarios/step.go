package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/proxy"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Step is one thing that happens. Exactly one field is set; the for tag says
// which subject's scenarios may use it.
type Step struct {
	Write   *Write            `yaml:"write" for:"client" doc:"The user makes a write."`
	Office  *Write            `yaml:"office" for:"client" doc:"Somebody else edits an entity, straight at the server."`
	Fault   *fakeserver.Fault `yaml:"fault" for:"client" doc:"Add a fault."`
	Release string            `yaml:"release" for:"client" doc:"Let what is held of this write, or of any, go on."`
	Drop    string            `yaml:"drop" for:"client" doc:"Lose what is held of this write, or of any."`
	Network Network           `yaml:"network" for:"client" doc:"Take the link down or up: offline and online with the signal, cut and restored without."`
	Toxic   *Toxic            `yaml:"toxic" for:"client" doc:"Make the link worse."`
	SignIn  User              `yaml:"signin" for:"client" doc:"Switch account."`
	Undo    string            `yaml:"undo" for:"client" doc:"The user takes back a delete."`
	// Clock is a pointer because 0s, the true time, is a setting too.
	Clock        *fakeserver.Duration `yaml:"clock" for:"client" doc:"Set the client's wall clock this far from the true time."`
	ExpireTokens bool                 `yaml:"expire-tokens" for:"client" doc:"Every token issued so far dies."`
	Heal         bool                 `yaml:"heal" for:"client" doc:"End every fault and toxic, and release what is held."`
	Look         bool                 `yaml:"look" for:"client" doc:"Read what the user sees."`

	Send  *Send  `yaml:"send" for:"server" doc:"Send a write, and retry it until the reply is final."`
	Burst []Send `yaml:"burst" for:"server" doc:"Send these at the same instant."`
	Crash string `yaml:"crash" for:"server" doc:"Stream numbered writes with this name, and kill the server among them."`

	Kill     Process             `yaml:"kill" doc:"SIGKILL a process."`
	CloseTab Process             `yaml:"close-tab" for:"client" doc:"Close a browser client's tab. Any other client is killed."`
	CrashTab Process             `yaml:"crash-tab" for:"client" doc:"Crash a browser client's renderer. Any other client is killed."`
	Launch   Process             `yaml:"launch" doc:"Start a process, or start it again."`
	Freeze   Process             `yaml:"freeze" for:"client" doc:"Stop a process where it stands."`
	Thaw     Process             `yaml:"thaw" for:"client" doc:"Let a frozen process go on."`
	Wait     *Wait               `yaml:"wait" doc:"Wait for an event."`
	Pause    fakeserver.Duration `yaml:"pause" doc:"Let time pass, for what has no event to wait on."`
	Repeat   *Repeat             `yaml:"repeat" doc:"Run steps several times."`

	At strictyaml.Position `yaml:"-"`
}

// UnmarshalText reads a step that is one word.
func (s *Step) UnmarshalText(text []byte) error {
	var bare []string
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		name := field.Tag.Get("yaml")
		switch isBare := field.Type.Kind() == reflect.Bool; {
		case name == string(text) && isBare:
			value.SetBool(true)
			return nil
		case name == string(text):
			return fmt.Errorf("the step %s needs a value after a colon", name)
		case isBare:
			bare = append(bare, name)
		}
	}
	return strictyaml.Unknown("one-word step", string(text), bare)
}

// Ends is the process that the step puts an end to, in whichever way; empty if none.
func (s Step) Ends() Process { return cmp.Or(s.Kill, s.CloseTab, s.CrashTab) }

// stepKinds is worked out once, since a search plans thousands of scenarios a second.
var stepKinds = slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[Step]()), func(field reflect.StructField) bool { return field.Tag.Get("yaml") == "-" })

// kinds lists the fields that are set.
func (s Step) kinds() (set []reflect.StructField) {
	value := reflect.ValueOf(s)
	for _, field := range stepKinds {
		if !value.FieldByIndex(field.Index).IsZero() {
			set = append(set, field)
		}
	}
	return set
}

// Validate reports a step that does nothing, or two things.
func (s Step) Validate() error {
	var names []string
	for _, field := range s.kinds() {
		names = append(names, field.Tag.Get("yaml"))
	}
	switch {
	case len(names) == 0:
		return errors.New("this step does nothing")
	case len(names) > 1:
		return fmt.Errorf("one step does one thing, but this has %s; begin each with a dash", strings.Join(names, " and "))
	case s.Pause < 0:
		return errors.New("a pause cannot be negative")
	}
	return nil
}

// Write is a write that a user makes.
type Write struct {
	Name     string         `yaml:"name" doc:"What steps and reports call it."`
	Entity   string         `yaml:"entity" doc:"What it changes. By default each write has an entity of its own."`
	Like     string         `yaml:"like" doc:"Give it the entity and content, tracer included, of this earlier write."`
	Set      map[string]any `yaml:"set" doc:"The fields that it sets."`
	Version  *int           `yaml:"version" doc:"The version of the entity that the user saw."`
	After    []string       `yaml:"after" doc:"The writes that it depends on."`
	Delete   bool           `yaml:"delete" doc:"It deletes its entity."`
	Pad      int            `yaml:"pad" doc:"Bytes of filler in its payload."`
	Count    int            `yaml:"count" doc:"Make this many, numbered from 1."`
	Entities int            `yaml:"entities" doc:"Spread those over this many entities."`
	Via      Process        `yaml:"via" doc:"Which instance of the client takes it."`
}

// UnmarshalText reads the short form, which is the name.
func (w *Write) UnmarshalText(text []byte) error {
	*w = Write{Name: string(text)}
	return nil
}

// Send is a request that the harness makes of a server. Its first mention
// makes the write; a later one is a retry.
type Send struct {
	Write  string `yaml:"write" doc:"What steps and reports call it. With #, every earlier write that matches."`
	Entity string `yaml:"entity" doc:"What it changes. By default each write has an entity of its own."`
	Like   string `yaml:"like" doc:"Give it the content, tracer included, of this earlier write."`
	KeyOf  string `yaml:"key_of" doc:"Give it the key of this earlier write."`
	Route  Route  `yaml:"route" doc:"Which of the server's operations it uses."`
	Count  int    `yaml:"count" doc:"Make this many, numbered from 1."`

	As     User    `yaml:"as" doc:"Who sends it."`
	NewKey bool    `yaml:"new_key" doc:"Retry under a new key."`
	Copies int     `yaml:"copies" doc:"In a burst, how many times it is sent."`
	Via    Process `yaml:"via" doc:"Which replica it goes to."`
	// HangUp is a pointer because 0s, at once, is a setting too.
	HangUp *fakeserver.Duration `yaml:"hang_up" doc:"Close the connection this long after the body, and read no reply."`
	Half   bool                 `yaml:"half" doc:"Close the connection halfway through the body."`
}

// UnmarshalText reads the short form, which is the write's name.
func (s *Send) UnmarshalText(text []byte) error {
	*s = Send{Write: string(text)}
	return nil
}

// Route is one of a server's operations.
type Route string

// The routes, other than the ordinary write.
const (
	SecondRoute    Route = "second"    // another operation that takes the same body
	NaturalRoute   Route = "natural"   // a create that its entity's id identifies
	VersionedRoute Route = "versioned" // an edit based on the version that the entity's first write made
)

// Choices lists the routes.
func (Route) Choices() []string { return words(SecondRoute, NaturalRoute, VersionedRoute) }

// User is a test user.
type User string

// The users. Rotated is Ana under another token, for server scenarios.
const (
	Ana     User = "ana"
	Ben     User = "ben"
	Rotated User = "ana-rotated"
)

// Choices lists the users.
func (User) Choices() []string { return words(Ana, Ben, Rotated) }

// Process is one of the programs under test.
type Process string

// The processes. SecondClient shares the client's store, and Replica the server's.
const (
	TheClient    Process = "client"
	SecondClient Process = "second"
	TheServer    Process = "server"
	Replica      Process = "replica"
)

// Choices lists the processes.
func (Process) Choices() []string { return words(TheClient, SecondClient, TheServer, Replica) }

// IsClient reports whether p is an instance of the client.
func (p Process) IsClient() bool { return p == TheClient || p == SecondClient }

// Network is a change to the link.
type Network string

// The changes. Reset breaks the open connections and leaves the link up.
const (
	Offline  Network = "offline"
	Online   Network = "online"
	Cut      Network = "cut"
	Restored Network = "restored"
	Reset    Network = "reset"
)

// Choices lists the changes.
func (Network) Choices() []string { return words(Offline, Online, Cut, Restored, Reset) }

// Toxic is one of the proxy's toxics.
type Toxic struct {
	Type       string         `yaml:"type" doc:"latency, bandwidth, slicer or any other type that the proxy has."`
	Stream     string         `yaml:"stream" doc:"upstream, downstream (the default) or both."`
	Attributes map[string]any `yaml:"attributes" doc:"The settings of the type."`
}

// Named is the toxic as the proxy takes it.
func (t Toxic) Named(name string) proxy.Toxic {
	return proxy.Toxic{Name: name, Type: t.Type, Stream: t.Stream, Attributes: t.Attributes}.Unquoted()
}

// Validate reports a toxic that the proxy would refuse.
func (t Toxic) Validate() error { return t.Named("").Validate() }

// Wait is an event to wait for.
type Wait struct {
	Write    string `yaml:"write" doc:"The write that it concerns; any for any write, or a name with # for all that match."`
	Until    Event  `yaml:"until" doc:"The event."`
	Count    int    `yaml:"count" doc:"How many times it must have happened. The default is 1."`
	OrBreaks Rule   `yaml:"or_breaks" doc:"The rule that is broken if it never happens. Without one, that is an error."`
}

// UnmarshalText reads the short form, which is an event that concerns no write.
func (w *Wait) UnmarshalText(text []byte) error {
	*w = Wait{Until: Event(text)}
	if w.Until != Quiet && w.Until != Blocked {
		return strictyaml.Unknown("event that concerns no write", string(text), words(Quiet, Blocked))
	}
	return nil
}

// Validate reports a wait whose event and write do not go together.
func (w Wait) Validate() error {
	switch aboutWrite := w.Until != Quiet && w.Until != Blocked; {
	case w.Until == "":
		return errors.New("wait needs until")
	case aboutWrite && w.Write == "":
		return fmt.Errorf("waiting until %s needs a write", w.Until)
	case !aboutWrite && w.Write != "":
		return fmt.Errorf("waiting until %s concerns no write", w.Until)
	case w.Count > 0 && w.Until != Answered && w.Until != Applied && w.Until != Blocked && w.Until != Held:
		return fmt.Errorf("waiting until %s takes no count", w.Until)
	}
	return nil
}

// Event is something that can be waited for.
type Event string

// The events.
const (
	Held      Event = "held"     // a fault holds an attempt or its reply
	Answered  Event = "answered" // an attempt has ended, one way or another
	Applied   Event = "applied"  // the server has acknowledged an attempt
	Settled   Event = "settled"  // the user no longer sees it as pending
	Blocked   Event = "blocked"  // a connection has met the outage
	Quiet     Event = "quiet"    // a whole quiet period has passed
	Concluded Event = "notified" // the server has concluded its notification
)

// Choices lists the events.
func (Event) Choices() []string {
	return words(Held, Answered, Applied, Settled, Blocked, Quiet, Concluded)
}

// Repeat runs steps several times.
type Repeat struct {
	Times int    `yaml:"times" doc:"How many rounds."`
	Steps []Step `yaml:"steps" doc:"The steps of one round. In a name, # stands for the round's number."`
}

// Validate reports a repeat with nothing to do.
func (r Repeat) Validate() error {
	if r.Times < 1 || len(r.Steps) == 0 {
		return errors.New("repeat needs times and steps")
	}
	return nil
}
