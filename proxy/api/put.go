package api

import (
	"cmp"
	"errors"

	"github.com/deadzone/deadzone/proxy"
)

// Proxy describes a proxy for Put.
type Proxy struct {
	// Listen defaults to a free port on loopback.
	Name, Listen, Upstream string
	Disabled, Offline      bool
	Toxics                 []proxy.Toxic
}

func (p Proxy) spec() proxySpec {
	spec := proxySpec{Name: p.Name, Listen: p.Listen, Upstream: p.Upstream, Enabled: new(!p.Disabled), Offline: p.Offline}
	for _, t := range p.Toxics {
		spec.Toxics = append(spec.Toxics, toxicSpec{Toxic: t})
	}
	return spec
}

// Validate reports a missing name, an address that is not host:port, or a bad toxic.
func (p Proxy) Validate() error {
	err := p.spec().check("")
	return cmp.Or(errors.Unwrap(err), err) // the cause, without the words of an HTTP reply
}

// Put creates or replaces a proxy, as POST /populate does.
func (s *Server) Put(p Proxy) error {
	if err := p.Validate(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.put(p.spec())
	return err
}
