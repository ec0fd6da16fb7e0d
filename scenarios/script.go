package scenarios

import (
	"reflect"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Script is the file, in YAML or JSON, that sets up a fake outside any scenario.
type Script struct {
	Upstream     Upstream        `yaml:"upstream" doc:"URL of the server behind the fake."`
	Seed         int64           `yaml:"seed" doc:"Drives faults that fire by chance."`
	CORS         bool            `yaml:"cors" doc:"Let pages of any origin call the fake and read its replies."`
	Auth         fakeserver.Auth `yaml:"auth" doc:"The fake's token endpoint."`
	RotateTokens bool            `yaml:"rotate_tokens" doc:"A new token revokes the user's earlier ones."`

	dialect.Dialect `yaml:",inline"`
	ScriptLines     `yaml:",inline"`
}

// ScriptLines is the part of a script that can also be added to a running fake.
type ScriptLines struct {
	Canned []fakeserver.Canned `yaml:"canned" doc:"Replies that stand in for the server's. A request gets the first that selects it."`
	Faults []ScriptFault       `yaml:"faults" doc:"A request meets the first fault that selects it and is not spent."`
}

// ScriptFault is a fault that knows a write by its tracer, where a scenario's knows it by name.
type ScriptFault struct {
	fakeserver.Fault `yaml:",inline"`
}

// Validate reports a fault that could not act as written.
func (f ScriptFault) Validate() error { return f.ValidateAlone() }

// Upstream is the URL of a server.
type Upstream string

// Validate reports a URL that a fake cannot stand in front of.
func (u Upstream) Validate() error {
	_, err := fakeserver.ParseUpstream(string(u))
	return err
}

// LoadScript reads the script in a file.
func LoadScript(file string) (Script, error) {
	var s Script
	if err := strictyaml.DecodeFile(file, &s); err != nil {
		return s, err
	}
	// Otherwise a file that was never filled in gives a fake that says yes to everything.
	if reflect.ValueOf(s).IsZero() {
		return s, strictyaml.Position{File: file}.Errorf("the script sets nothing; give it faults, canned replies or an upstream")
	}
	return s, nil
}

// Config describes a fake that follows the script.
func (s Script) Config() fakeserver.Config {
	s.Auth.Rotate = s.RotateTokens
	return fakeserver.Config{
		Upstream: string(s.Upstream), Seed: s.Seed, CORS: s.CORS, Auth: s.Auth, Dialect: s.Dialect, Canned: s.Canned, Faults: s.faults(),
	}
}

// AddTo adds the lines to a running fake, all or none.
func (l ScriptLines) AddTo(fake *fakeserver.Fake) error { return fake.Add(l.Canned, l.faults()) }

func (l ScriptLines) faults() []fakeserver.Fault {
	faults := make([]fakeserver.Fault, len(l.Faults))
	for i, f := range l.Faults {
		faults[i] = f.Fault
	}
	return faults
}
