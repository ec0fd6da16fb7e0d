package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// fakeControl is the JSON API by which a test in any language drives a fake.
func fakeControl(fake *fakeserver.Fake) http.Handler {
	c := control{fake}
	endpoints := map[string]controlEndpoint{
		"/":              withoutFields(http.MethodGet, func() (any, error) { return map[string]string{"url": fake.URL()}, nil }),
		"/ca.pem":        withoutFields(http.MethodGet, c.ca),
		"/journal":       withoutFields(http.MethodGet, func() (any, error) { return fake.Journal(), nil }),
		"/faults":        withoutFields(http.MethodGet, c.faults),
		"/verify":        withoutFields(http.MethodGet, func() (any, error) { return nil, withStatus(http.StatusConflict, fake.Verify()) }),
		"/script":        controlPost(c.script),
		"/wait":          controlPost(c.wait),
		"/release":       controlPost(letGo("released", fake.Release)),
		"/drop":          controlPost(letGo("dropped", fake.Drop)),
		"/token":         controlPost(c.token),
		"/expire-tokens": controlCommand(fake.ExpireTokens),
		"/heal":          controlCommand(fake.Heal),
		"/reset":         controlCommand(fake.Reset),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var result any
		var err error
		switch e, known := endpoints[r.URL.Path]; {
		case !known:
			err = withStatus(http.StatusNotFound, strictyaml.Unknown("path", r.URL.Path, slices.Sorted(maps.Keys(endpoints))))
		case r.Method != e.method && (r.Method != http.MethodHead || e.method != http.MethodGet):
			w.Header().Set("Allow", e.method)
			err = withStatus(http.StatusMethodNotAllowed, fmt.Errorf("%s takes %s", r.URL.Path, e.method))
		case r.URL.RawQuery != "":
			err = errors.New("the control API takes no query; send a JSON body")
		default:
			result, err = e.call(r)
		}
		writeControlReply(w, result, err)
	})
}

type controlEndpoint struct {
	method string
	call   func(*http.Request) (any, error)
}

// withFields reads a request's body as strictly as a script file.
func withFields[T any](method string, call func(context.Context, T) (any, error)) controlEndpoint {
	return controlEndpoint{method, func(r *http.Request) (any, error) {
		body, err := io.ReadAll(io.LimitReader(r.Body, strictyaml.MaxSize+1))
		if err != nil {
			return nil, err
		}
		if len(body) > strictyaml.MaxSize {
			return nil, withStatus(http.StatusRequestEntityTooLarge, fmt.Errorf("the body is larger than the limit of %d MiB", strictyaml.MaxSize>>20))
		}
		var request T
		if err := strictyaml.Decode("body", body, &request); err != nil {
			return nil, err
		}
		return call(r.Context(), request)
	}}
}

func controlPost[T any](call func(context.Context, T) (any, error)) controlEndpoint {
	return withFields(http.MethodPost, call)
}

// withoutFields refuses a body that has any.
func withoutFields(method string, call func() (any, error)) controlEndpoint {
	return withFields(method, func(context.Context, struct{}) (any, error) { return call() })
}

func controlCommand(do func()) controlEndpoint {
	return withoutFields(http.MethodPost, func() (any, error) {
		do()
		return nil, nil
	})
}

// statusError is an error with a status other than 400.
type statusError struct {
	error
	status int
}

func withStatus(status int, err error) error {
	if err == nil {
		return nil
	}
	return statusError{err, status}
}

func writeControlReply(w http.ResponseWriter, result any, err error) {
	status := http.StatusOK
	if err != nil {
		failure, _ := errors.AsType[statusError](err)
		status = cmp.Or(failure.status, http.StatusBadRequest)
		result = map[string]any{"error": err.Error(), "status": status}
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if certificate, ok := result.([]byte); ok {
		w.Header().Set("Content-Type", "application/x-pem-file")
		_, _ = w.Write(certificate)
		return
	}
	if result == nil {
		result = struct{}{} // so that a caller can read every reply as JSON
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // fails only if the caller has gone
}

type control struct{ fake *fakeserver.Fake }

func (c control) ca() (any, error) {
	if c.fake.CA() == nil {
		return nil, withStatus(http.StatusNotFound, errors.New("the fake was started without --tls"))
	}
	return c.fake.CA(), nil
}

func (c control) faults() (any, error) {
	faults := c.fake.Faults()
	for i := range faults {
		faults[i].Fault = faults[i].Redacted()
	}
	return faults, nil
}

func (c control) script(_ context.Context, lines scenarios.ScriptLines) (any, error) {
	if len(lines.Canned)+len(lines.Faults) == 0 {
		return nil, errors.New(`the body needs "faults" or "canned"`)
	}
	return nil, lines.AddTo(c.fake)
}

type letGoRequest struct {
	Write heldWrite `yaml:"write"`
}

type heldWrite string

func (w heldWrite) Validate() error { return fakeserver.ValidateWrite(string(w)) }

func letGo(outcome string, let func(write string) int) func(context.Context, letGoRequest) (any, error) {
	return func(_ context.Context, r letGoRequest) (any, error) {
		return map[string]int{outcome: let(cmp.Or(string(r.Write), fakeserver.AnyWrite))}, nil
	}
}

type tokenRequest struct {
	User string `yaml:"user"`
}

func (c control) token(_ context.Context, r tokenRequest) (any, error) {
	if r.User == "" || len(r.User) > fakeserver.MaxUserName {
		return nil, fmt.Errorf(`the body needs "user", a name of at most %d bytes`, fakeserver.MaxUserName)
	}
	return map[string]string{"token": c.fake.Token(r.User)}, nil
}

type waitRequest struct {
	Until   fakeEvent           `yaml:"until"`
	Count   int                 `yaml:"count"`
	Timeout fakeserver.Duration `yaml:"timeout"`
}

type fakeEvent string

func (fakeEvent) Choices() []string { return []string{"held", "fired"} }

func (c control) wait(ctx context.Context, r waitRequest) (any, error) {
	timeout := cmp.Or(time.Duration(r.Timeout), 10*time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
	defer cancel()
	switch {
	case r.Until == "":
		return nil, errors.New(`the body needs "until": held or fired`)
	case timeout < 0:
		return nil, errors.New("timeout cannot be negative")
	case r.Until == "held":
		return nil, withStatus(http.StatusConflict, c.fake.AwaitHeld(ctx, max(1, r.Count)))
	case r.Count > 0:
		return nil, errors.New("waiting until fired takes no count")
	}
	return nil, withStatus(http.StatusConflict, c.fake.AwaitFired(ctx))
}
