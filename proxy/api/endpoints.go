package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/deadzone/deadzone/proxy"
)

func (s *Server) resetAll(*call) (any, error) {
	var errs []error
	for _, e := range s.proxies {
		e.ClearToxics()
		e.SetOffline(false)
		errs = append(errs, e.enable())
	}
	return nil, errors.Join(errs...)
}

// populate checks every proxy before it touches any. If a port then turns out
// to be taken, the reply lists those that were done.
func (s *Server) populate(c *call) (any, error) {
	var result struct {
		*failure
		Proxies []proxySpec `json:"proxies"`
	}
	var specs []proxySpec
	err := c.decode(&specs)
	for i := 0; err == nil && i < len(specs); i++ {
		err = specs[i].check(fmt.Sprintf(" at proxy %d", i+1))
	}
	for i := 0; err == nil && i < len(specs); i++ {
		var e *entry
		if e, err = s.put(specs[i]); err == nil {
			result.Proxies = append(result.Proxies, e.describe())
		}
	}
	if err != nil {
		result.failure = failureOf(err)
	}
	return result, err
}

func (s *Server) listProxies(*call) (any, error) {
	list := map[string]proxySpec{}
	for name, e := range s.proxies {
		list[name] = e.describe()
	}
	return list, nil
}

func (s *Server) createProxy(c *call) (any, error) {
	var spec proxySpec
	if err := c.decode(&spec); err != nil {
		return nil, err
	}
	if err := spec.check(""); err != nil {
		return nil, err
	}
	if s.proxies[spec.Name] != nil {
		return nil, errProxyExists
	}
	e, err := s.put(spec)
	if err != nil {
		return nil, err
	}
	return e.describe(), nil
}

func showProxy(c *call) (any, error) { return c.proxy.describe(), nil }

func updateProxy(c *call) (any, error) {
	spec := c.proxy.describe()
	if err := c.decode(&spec); err != nil {
		return nil, err
	}
	// Clients send back the whole proxy as they last saw it, which is no wish to change these.
	spec.Name, spec.Toxics = c.proxy.name, nil
	if err := spec.check(""); err != nil {
		return nil, err
	}
	if err := c.proxy.update(spec.Listen, spec.Upstream, *cmp.Or(spec.Enabled, &c.proxy.enabled)); err != nil {
		return nil, err
	}
	c.proxy.SetOffline(spec.Offline)
	return c.proxy.describe(), nil
}

func (s *Server) deleteProxy(c *call) (any, error) {
	delete(s.proxies, c.proxy.name)
	return nil, c.proxy.disable()
}

func resetConnections(c *call) (any, error) {
	c.proxy.Reset()
	return nil, nil
}

func listToxics(c *call) (any, error) { return c.proxy.describeToxics(), nil }

func createToxic(c *call) (any, error) {
	var spec toxicSpec
	if err := c.decode(&spec); err != nil {
		return nil, err
	}
	if err := c.proxy.AddToxic(spec.Toxic); err != nil {
		return nil, toxicFailure(err)
	}
	c.toxic = spec.WithDefaults().Name
	return showToxic(c)
}

func showToxic(c *call) (any, error) {
	spec, err := c.proxy.describeToxic(c.toxic)
	if err != nil {
		return nil, err
	}
	return spec, nil
}

func updateToxic(c *call) (any, error) {
	old, err := c.proxy.describeToxic(c.toxic)
	if err != nil {
		return nil, err
	}
	var spec toxicSpec
	if err := c.decode(&spec); err != nil {
		return nil, err
	}
	if field := changesFixedField(old.Toxic, spec.Toxic); field != "" {
		return nil, badBody(fmt.Errorf("a toxic's %s cannot be changed: delete it and add another", field))
	}
	if err := c.proxy.UpdateToxic(c.toxic, spec.Toxicity, spec.Attributes); err != nil {
		return nil, toxicFailure(err)
	}
	return showToxic(c)
}

func changesFixedField(old, update proxy.Toxic) string {
	switch {
	case cmp.Or(update.Type, old.Type) != old.Type:
		return "type"
	case !strings.EqualFold(cmp.Or(update.Stream, old.Stream), old.Stream):
		return "stream"
	case cmp.Or(update.Client, old.Client) != old.Client:
		return "client"
	case cmp.Or(update.Connections, old.Connections) != old.Connections:
		return "connections"
	}
	return ""
}

func deleteToxic(c *call) (any, error) {
	if err := c.proxy.RemoveToxic(c.toxic); err != nil {
		return nil, toxicFailure(err)
	}
	return nil, nil
}
