package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/deadzone/deadzone/proxy"
)

// proxySpec is a proxy as JSON, in requests and replies.
type proxySpec struct {
	Name     string      `json:"name"`
	Listen   string      `json:"listen"`
	Upstream string      `json:"upstream"`
	Enabled  *bool       `json:"enabled"`
	Offline  bool        `json:"offline,omitempty"`
	Toxics   []toxicSpec `json:"toxics"`
	// Logger is in Toxiproxy's replies, and so in whatever was copied from one.
	Logger *struct{} `json:"Logger,omitempty"`
}

type toxicSpec struct {
	proxy.Toxic
	Fired int `json:"fired"`
}

// check names the proxy by where, such as " at proxy 2", in Toxiproxy's wording.
func (spec proxySpec) check(where string) error {
	switch {
	case spec.Name == "":
		return &failure{Status: http.StatusBadRequest, Message: "missing required field: name" + where}
	case spec.Upstream == "":
		return &failure{Status: http.StatusBadRequest, Message: "missing required field: upstream" + where}
	}
	if err := checkAddress("upstream", spec.Upstream); err != nil {
		return badBody(fmt.Errorf("%w%s", err, where))
	}
	if err := checkAddress("listen", spec.Listen); err != nil && spec.Listen != "" {
		return badBody(fmt.Errorf("%w%s", err, where))
	}
	names := map[string]bool{}
	for i, t := range spec.Toxics {
		name, err := t.WithDefaults().Name, t.Validate()
		if err == nil && names[name] {
			err = fmt.Errorf("%w: %s", proxy.ErrToxicExists, name)
		}
		if err != nil {
			return toxicFailure(fmt.Errorf("toxic %d%s: %w", i+1, where, err))
		}
		names[name] = true
	}
	return nil
}

func checkAddress(field, addr string) error {
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil || port == "" {
		return fmt.Errorf("%s %q is not host:port", field, addr)
	}
	return nil
}

// decode refuses unknown fields, so that a misspelt one is not a fault that silently never happens.
func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more text follows the JSON value")
	}
	return nil
}

func (e *entry) describe() proxySpec {
	enabled := e.enabled
	return proxySpec{Name: e.name, Listen: e.listen, Upstream: e.upstream, Enabled: &enabled, Offline: e.Offline(), Toxics: e.describeToxics()}
}

// describeToxics puts upstream toxics first, as Toxiproxy does.
func (e *entry) describeToxics() []toxicSpec {
	upstream, others := []toxicSpec{}, []toxicSpec{}
	for _, t := range e.Toxics() {
		if spec := (toxicSpec{t, e.Fired(t.Name)}); t.Stream == proxy.Upstream {
			upstream = append(upstream, spec)
		} else {
			others = append(others, spec)
		}
	}
	return append(upstream, others...)
}

func (e *entry) describeToxic(name string) (toxicSpec, error) {
	for _, t := range e.Toxics() {
		if t.Name == name {
			return toxicSpec{t, e.Fired(name)}, nil
		}
	}
	return toxicSpec{}, toxicFailure(proxy.ErrToxicNotFound)
}
