// Package config is deadzone.yaml: what is under test, and how it speaks.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
	"github.com/deadzone/deadzone/suites/adapter"
)

// Config is a whole deadzone.yaml. The zero value tests the reference against itself.
type Config struct {
	dialect.Dialect `yaml:",inline"`
	Auth            fakeserver.Auth `yaml:"auth" doc:"The token endpoint that the client calls after a 401."`
	Client          Client          `yaml:"client" doc:"The client under test. Left out, the reference outbox."`
	Server          Server          `yaml:"server" doc:"The server under test. Left out, the reference server."`

	KnownFailures map[string]map[scenarios.Rule]string `yaml:"known_failures" doc:"By scenario and rule, why it fails. These are reported, but do not fail the run."`

	// At is where the config was read from. Commands run in its folder.
	At strictyaml.Position `yaml:"-"`
}

// Load reads a config file.
func Load(file string) (Config, error) {
	var c Config
	if err := strictyaml.DecodeFile(file, &c); err != nil {
		return Config{}, err
	}
	c.At.File = file
	return c, nil
}

// Dir is the folder that commands run in.
func (c *Config) Dir() string { return filepath.Dir(c.At.File) }

// Validate reports settings that contradict each other.
func (c *Config) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(c.KnownFailures)) {
		if len(c.KnownFailures[name]) == 0 {
			return fmt.Errorf("known_failures gives %s no rule; write it as %s: {no-loss: why}", name, name)
		}
	}
	if c.Key.None && c.Batch.Key != "" {
		return errors.New("key is none, but batch gives a key")
	}
	if c.Key.Natural && c.Key == (dialect.Key{Natural: true}) && c.Batch.Key == "" {
		return errors.New("key.natural needs the place of the id, such as key: {json: id, natural: true}")
	}
	return c.checkReplies()
}

// Client is the client under test.
type Client struct {
	Command   string          `yaml:"command" doc:"Shell command that starts the adapter."`
	Page      string          `yaml:"page" doc:"Folder or URL that holds a browser adapter."`
	Browser   Browser         `yaml:"browser" doc:"The browser that a page runs in."`
	Level     scenarios.Level `yaml:"level" doc:"What the client claims; higher levels are skipped. The default is complete."`
	Timing    ClientTiming    `yaml:"timing" doc:"The client's own timing, if it cannot follow the advice in start."`
	Coalesces bool            `yaml:"coalesces" doc:"The client may fold a queued write into a later one to the same entity."`
}

// Own reports whether the config names a client of the user's.
func (c Client) Own() bool { return c.Command != "" || c.Page != "" }

// Validate reports a client that is named twice.
func (c Client) Validate() error {
	if c.Command != "" && c.Page != "" {
		return errors.New("client takes a command or a page, not both")
	}
	return nil
}

// ClientTiming is what a client declares about itself, in milliseconds.
type ClientTiming struct {
	RetryMinMS *int `yaml:"retry_min_ms" doc:"Its shortest wait before a retry."`
	RetryMaxMS *int `yaml:"retry_max_ms" doc:"Its longest wait before a retry."`
	TimeoutMS  *int `yaml:"timeout_ms" doc:"How long it gives one attempt."`
	PollMS     int  `yaml:"poll_ms" doc:"How often it looks at an idle queue, if it does not drain at once."`
	LeaseMS    int  `yaml:"lease_ms" doc:"How long a dead instance keeps its hold on the queue."`
	StartMS    int  `yaml:"start_ms" doc:"How long its adapter may take to start. The default is 20000."`
}

// Validate reports waits that are the wrong way round.
func (t ClientTiming) Validate() error {
	if t.RetryMinMS != nil && t.RetryMaxMS != nil && *t.RetryMinMS > *t.RetryMaxMS {
		return errors.New("retry_min_ms is more than retry_max_ms")
	}
	if t.TimeoutMS != nil && *t.TimeoutMS == 0 {
		return errors.New("timeout_ms cannot be 0; leave it out if the client has no timeout")
	}
	return nil
}

// Over returns the advice with what the client declares in its place.
func (t ClientTiming) Over(advice adapter.Timing) adapter.Timing {
	timing := adapter.Timing{
		RetryMinMS: *cmp.Or(t.RetryMinMS, &advice.RetryMinMS),
		RetryMaxMS: *cmp.Or(t.RetryMaxMS, &advice.RetryMaxMS),
		TimeoutMS:  *cmp.Or(t.TimeoutMS, &advice.TimeoutMS),
		PollMS:     t.PollMS,
		LeaseMS:    t.LeaseMS,
	}
	if t.RetryMaxMS == nil {
		timing.RetryMaxMS = max(timing.RetryMaxMS, timing.RetryMinMS)
	}
	timing.RetryMinMS = min(timing.RetryMinMS, timing.RetryMaxMS)
	return timing
}
