package fakeserver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Fault is one scripted misfortune: which requests it picks, how often, and
// what it does to them. It reads the same in Go, YAML and JSON.
type Fault struct {
	// A request must match every selector that is set. With none, any request
	// matches except one for a token.
	Write   string            `yaml:"write" json:"write,omitempty" doc:"Only attempts of this write; any means every write."`
	Attempt int               `yaml:"attempt" json:"attempt,omitempty" doc:"Only this attempt of a write, counted from 1."`
	Method  string            `yaml:"method" json:"method,omitempty" doc:"Only this HTTP method."`
	Path    string            `yaml:"path" json:"path,omitempty" doc:"Only this URL path; * matches within one segment."`
	Header  map[string]string `yaml:"header" json:"header,omitempty" doc:"Only requests with these header values."`
	Token   bool              `yaml:"token" json:"token,omitempty" doc:"Only requests for a new token."`

	Times  Times   `yaml:"times" json:"times,omitempty" doc:"How often it fires: a number (default 1), or always."`
	Chance float64 `yaml:"chance" json:"chance,omitempty" doc:"The seeded chance, up to 1, that it fires on a request that matches."`

	Do Action `yaml:"do" json:"do,omitempty" doc:"What happens to the request. The default is answer, if a status is given."`
	// Wording is the reply of answer and replace-reply.
	dialect.Wording `yaml:",inline"`
	RetryAt         Duration `yaml:"retry_at" json:"retry_at,omitempty" doc:"Adds Retry-After as an HTTP date at least this far ahead."`
	For             Duration `yaml:"for" json:"for,omitempty" doc:"How long delay and delay-reply last."`
	// Silent lets the client's HTTP stack resend unseen. Otherwise a drop sends
	// one byte first, which makes every stack hand the error to the application.
	Silent bool `yaml:"silent" json:"silent,omitempty" doc:"Drop the connection without a byte, so that an HTTP stack may resend by itself."`
}

// AnyWrite, as a fault's Write, picks every request that carries a tracer.
const AnyWrite = "any"

// Action is what a fault does.
type Action string

// The actions; docs/scenarios.md describes each.
const (
	DoPass           Action = "pass"
	DoDropRequest    Action = "drop-request"
	DoCutRequest     Action = "cut-request"
	DoBlackhole      Action = "blackhole"
	DoDropReply      Action = "drop-reply"
	DoCutReply       Action = "cut-reply"
	DoStallReply     Action = "stall-reply"
	DoAnswer         Action = "answer"
	DoReplaceReply   Action = "replace-reply"
	DoReject         Action = "reject"
	DoInFlight       Action = "in-flight"
	DoPortal         Action = "portal"
	DoPortalRedirect Action = "portal-redirect"
	DoDelay          Action = "delay"
	DoDelayReply     Action = "delay-reply"
	DoHold           Action = "hold"
	DoHoldReply      Action = "hold-reply"
	DoDeliverTwice   Action = "deliver-twice"
	DoDeliverLate    Action = "deliver-late"
	DoOnlyOnce       Action = "only-once"
)

// Choices lists every action.
func (Action) Choices() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		names = append(names, string(name))
	}
	return names
}

// Times is how often a fault fires. Zero means once, or with a chance, always.
type Times int

// Always fires until the fake is healed or, for a hold, released.
const Always Times = -1

// UnmarshalText reads a count or the word always.
func (t *Times) UnmarshalText(text []byte) error {
	if string(text) == "always" {
		*t = Always
		return nil
	}
	n, err := strconv.Atoi(string(bytes.TrimSuffix(text, []byte(".0"))))
	if err != nil || n < 1 {
		return fmt.Errorf("times is a number from 1 up, or always, not %q", text)
	}
	*t = Times(n)
	return nil
}

// MarshalJSON writes a number, or the word always.
func (t Times) MarshalJSON() ([]byte, error) {
	if t == Always {
		return []byte(`"always"`), nil
	}
	return []byte(t.String()), nil
}

// UnmarshalJSON reads what MarshalJSON writes.
func (t *Times) UnmarshalJSON(text []byte) error { return t.UnmarshalText(bytes.Trim(text, `"`)) }

func (t Times) String() string {
	if t == Always {
		return "always"
	}
	return strconv.Itoa(int(t))
}

// Duration is a time.Duration that is written as 250ms or 2s.
type Duration time.Duration

// UnmarshalText reads a duration with its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration with a unit, such as 250ms or 2s", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText writes what UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// Action is Do with its default filled in.
func (f Fault) Action() Action {
	if f.Do == "" && f.Status != 0 {
		return DoAnswer
	}
	return f.Do
}

// Validate reports a fault that could not act as written.
func (f Fault) Validate() error {
	do := f.Action()
	act, known := actions[do]
	switch {
	case do == "":
		return errors.New("a fault needs do, or a status to answer with")
	case !known:
		return fmt.Errorf("unknown fault %q", do)
	case act.worded && f.Status == 0:
		return fmt.Errorf("%s needs a status", do)
	case !act.worded && (f.Status != 0 || f.Body != "" || len(f.Headers) > 0 || f.RetryAt != 0):
		return fmt.Errorf("%s takes no status, headers, body or retry_at", do)
	case act.timed && f.For <= 0:
		return fmt.Errorf("%s needs a duration, such as for: 200ms", do)
	case !act.timed && f.For != 0:
		return fmt.Errorf("%s takes no duration", do)
	case f.Silent && !act.drops:
		return fmt.Errorf("%s drops no connection, so it cannot be silent", do)
	case !(f.Chance >= 0 && f.Chance <= 1):
		return fmt.Errorf("chance is between 0 and 1, not %v", f.Chance)
	case f.Attempt < 0 || f.Times < Always:
		return errors.New("attempt and times count from 1")
	case f.Token && (f.Write != "" || f.Attempt != 0):
		return errors.New("a request for a token carries no write")
	case f.RetryAt < 0:
		return errors.New("retry_at cannot be negative")
	}
	return cmp.Or(f.route().validate(), validateReply(f.Wording))
}

// ValidateAlone is Validate for a fault outside a scenario, where writes have
// no names and are known by their tracers.
func (f Fault) ValidateAlone() error {
	if f.Write == "" {
		return f.Validate()
	}
	return cmp.Or(f.Validate(), ValidateWrite(f.Write))
}

// ValidateWrite reports a word that is neither a tracer nor AnyWrite.
func ValidateWrite(write string) error {
	if write == AnyWrite || slices.Equal(new(dialect.Dialect).Tracers([]byte(write)), []string{write}) {
		return nil
	}
	return fmt.Errorf("write is any, or a tracer (dz and 20 lower-case letters and digits), not %q", write)
}

// Lasts reports whether only Heal or Release is sure to end the fault's hold on a client.
func (f Fault) Lasts() bool {
	return f.Times == Always || f.Chance > 0 && f.Times == 0 || actions[f.Action()].holds
}

// String names the action, and its status if it has one.
func (f Fault) String() string {
	if f.Status != 0 {
		return fmt.Sprintf("%s %d", f.Action(), f.Status)
	}
	return string(f.Action())
}

// DropRequest loses a request before it reaches the server.
func DropRequest() Fault { return Fault{Do: DoDropRequest} }

// CutRequest lets the server see only half of a request's body.
func CutRequest() Fault { return Fault{Do: DoCutRequest} }

// DropReply lets the server do its work and loses the reply.
func DropReply() Fault { return Fault{Do: DoDropReply} }

// CutReply closes the connection halfway through the reply's body.
func CutReply() Fault { return Fault{Do: DoCutReply} }

// Hold keeps a request from the server until Release.
func Hold() Fault { return Fault{Do: DoHold} }

// HoldReply lets the server do its work and keeps the reply until Release.
func HoldReply() Fault { return Fault{Do: DoHoldReply} }

// Delay keeps a request from the server for d.
func Delay(d time.Duration) Fault { return Fault{Do: DoDelay, For: Duration(d)} }

// Status answers in the server's place.
func Status(status int) Fault { return Fault{Wording: dialect.Wording{Status: status}} }

// Reject answers 422 in the server's place.
func Reject() Fault { return Fault{Do: DoReject} }

// Pass lets one request through, so that a later fault meets the next.
func Pass() Fault { return Fault{Do: DoPass} }

func (f *Fault) route() route { return newRoute(f.Method, f.Path, f.Header) }

// selects applies the selectors that are not the route's.
func (f *Fault) selects(a *Attempt) bool {
	if f.Token != (a.Kind == KindToken) {
		return false
	}
	if f.Write == "" && f.Attempt == 0 {
		return true
	}
	return slices.ContainsFunc(a.Writes, func(w Write) bool {
		return (f.Write == "" || f.Write == AnyWrite || f.Write == w.Tracer) && (f.Attempt == 0 || f.Attempt == w.Number)
	})
}
