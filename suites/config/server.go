package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Server is the server under test.
type Server struct {
	Command     string   `yaml:"command" doc:"Shell command that starts it, for each scenario, with PORT and DEADZONE_DIR."`
	URL         string   `yaml:"url" doc:"Or its URL, if it is already running."`
	StandIn     *StandIn `yaml:"stand_in" doc:"Or, with no backend at all, the success reply of a deduplicating stand-in."`
	AllowRemote bool     `yaml:"allow_remote" doc:"Allow a url off this machine. Scenarios write real data to it."`
	Replicas    bool     `yaml:"replicas" doc:"The command may run twice at once, with one DEADZONE_DIR and two ports."`
	ReplicaURL  string   `yaml:"replica_url" doc:"A second replica of the server at url."`

	Level  scenarios.Level `yaml:"level" doc:"What the server claims; higher levels are skipped. The default is complete."`
	Timing ServerTiming    `yaml:"timing" doc:"How long things take in this server."`

	Write   *Request  `yaml:"write" doc:"How server scenarios make a write."`
	Effects Effects   `yaml:"effects" doc:"How to read the tracers of applied writes, oldest first."`
	Users   []Headers `yaml:"users" doc:"Headers for each test user. The first is the default."`
	Rotated Headers   `yaml:"rotated" doc:"Headers for the first user under another token."`

	SecondWrite   *Request       `yaml:"second_write" doc:"Another operation that takes the same body, and whose effects the probe also shows."`
	NaturalWrite  *Request       `yaml:"natural_write" doc:"A create that the id in {{entity}} identifies."`
	Versions      *Versions      `yaml:"versions" doc:"How to edit an entity at a version."`
	Notifications *Notifications `yaml:"notifications" doc:"How to learn what became of a notification. The command gets the provider as DEADZONE_NOTIFY_URL."`
	Receipt       string         `yaml:"receipt" doc:"Path of the receipt in a successful reply."`
	Volatile      []string       `yaml:"volatile" doc:"Paths of reply fields that may differ in a replay."`

	At strictyaml.Position `yaml:"-"`
}

// Headers are HTTP headers by name.
type Headers map[string]string

// Validate reports a name that no header can have.
func (h Headers) Validate() error { return dialect.Wording{Headers: h}.Validate() }

// Own reports whether the config names a server of the user's.
func (s Server) Own() bool { return s.Command != "" || s.URL != "" }

// Validate reports a server that is named twice or not at all, or is off this machine.
func (s Server) Validate() error {
	switch {
	case s.Command != "" && s.URL != "" || s.Own() && s.StandIn != nil:
		return errors.New("server takes only one of command, url and stand_in")
	case s.Replicas && s.URL != "":
		return errors.New("replicas is for a command; for a url, give replica_url")
	case s.ReplicaURL != "" && s.URL == "":
		return errors.New("replica_url needs url")
	case s.Own() && s.Effects == (Effects{}):
		return errors.New("server needs effects, such as effects: {get: /orders}: without them nothing can be counted")
	case s.Rotated != nil && len(s.Users) == 0:
		return errors.New("rotated needs users")
	}
	return cmp.Or(s.checkURL(s.URL), s.checkURL(s.ReplicaURL))
}

// checkURL trusts no name but localhost, since another may resolve anywhere.
func (s Server) checkURL(text string) error {
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the server's URL must look like http://127.0.0.1:8080")
	}
	if u.User != nil || u.RawQuery != "" {
		return errors.New("the server's URL takes no credentials or query; give credentials under users")
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if !addr.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost") && !s.AllowRemote {
		return fmt.Errorf("%s is not on this machine, and scenarios write real data; if it is a test server, set server.allow_remote: true", u.Host)
	}
	return nil
}

// Route returns the request for one of the server's operations; nil if the config gives none.
func (s Server) Route(route scenarios.Route) *Request {
	switch route {
	case scenarios.SecondRoute:
		return s.SecondWrite
	case scenarios.NaturalRoute:
		return s.NaturalWrite
	case scenarios.VersionedRoute:
		if s.Versions == nil {
			return nil
		}
		return &s.Versions.Write
	}
	return s.Write
}

// ServerTiming is how long things take in a server, in milliseconds.
type ServerTiming struct {
	LockMS   *int `yaml:"lock_ms" doc:"The longest that a key stays locked. The default is 5000."`
	SettleMS int  `yaml:"settle_ms" doc:"The longest that an effect takes to show in the probe."`
	NotifyMS int  `yaml:"notify_ms" doc:"The longest that a notification takes to conclude. The default is 2000."`
	StartMS  int  `yaml:"start_ms" doc:"How long the command may take to open its port. The default is 20000."`
}

// Lock is LockMS with its default.
func (t ServerTiming) Lock() time.Duration { return Millis(*cmp.Or(t.LockMS, new(5000))) }

// Notify is NotifyMS with its default.
func (t ServerTiming) Notify() time.Duration { return Millis(cmp.Or(t.NotifyMS, 2000)) }

// Millis is a number of milliseconds as a duration.
func Millis(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }

// Effects is the effects probe.
type Effects struct {
	Get     string `yaml:"get" doc:"Path to GET."`
	Command string `yaml:"command" doc:"Or a shell command, given PORT, DEADZONE_DIR, DEADZONE_URL and DEADZONE_USER."`
}

// Validate reports a probe that is given twice.
func (e Effects) Validate() error {
	if e.Get != "" && e.Command != "" {
		return errors.New("effects takes get or command, not both")
	}
	if names := placeholders(e.Get); len(names) > 0 {
		return fmt.Errorf("effects.get cannot hold {{%s}}: one reading must list the effects of every write", names[0])
	}
	if e.Get != "" {
		return checkPath(e.Get)
	}
	return nil
}

// Versions is how a server does compare-and-swap.
type Versions struct {
	Write  Request `yaml:"write" doc:"An edit of {{entity}} at {{version}}."`
	JSON   string  `yaml:"json" doc:"Path of the version in the reply to server.write."`
	Header string  `yaml:"header" doc:"Or the reply header that holds it, such as ETag."`
}

// In returns the version that a reply gives.
func (v Versions) In(header http.Header, body []byte) string {
	if v.Header != "" {
		return header.Get(v.Header)
	}
	return dialect.Lookup(body, v.JSON).String()
}

// Validate reports versions that cannot be read or sent.
func (v Versions) Validate() error {
	if (v.JSON == "") == (v.Header == "") {
		return errors.New("versions takes one of json and header, to say where a reply gives the version")
	}
	if !v.Write.Uses("version") {
		return errors.New("versions.write needs {{version}} in it")
	}
	return nil
}

// Notifications is how a server tells what became of a notification.
type Notifications struct {
	Get             string           `yaml:"get" doc:"Path to GET; it may hold {{entity}} and {{tracer}}."`
	JSON            string           `yaml:"json" doc:"Path of the state in the reply; it may hold them too."`
	Words           map[State]string `yaml:"words" doc:"The server's own word for each state, where it differs."`
	ProviderDedupes bool             `yaml:"provider_dedupes" doc:"The provider honours Idempotency-Key, so a resend under the same key is safe."`
}

// State is the state of a notification.
type State string

// Choices lists the states.
func (State) Choices() []string {
	return []string{"disabled", "pending", "delivered", "failed", "unknown"}
}

// Word is the server's word for a state.
func (n Notifications) Word(state string) string { return cmp.Or(n.Words[State(state)], state) }

// State is the state that the server means by a word, or the word itself if it means none.
func (n Notifications) State(word string) string {
	for _, state := range State("").Choices() {
		if n.Word(state) == word {
			return state
		}
	}
	return word
}

// Validate reports notifications that cannot be read.
func (n Notifications) Validate() error {
	if n.Get == "" || n.JSON == "" {
		return errors.New("notifications needs get and json")
	}
	return cmp.Or(checkPath(n.Get), checkPlaceholders([]string{"entity", "tracer"}, n.Get, n.JSON))
}
