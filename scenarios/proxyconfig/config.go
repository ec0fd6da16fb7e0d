// Package proxyconfig reads Toxiproxy's config file: a list of proxies, each of
// which may also list its toxics.
package proxyconfig

import (
	"github.com/deadzone/deadzone/proxy"
	"github.com/deadzone/deadzone/proxy/api"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Load starts the proxies of a config file. Errors give file:line:column, and
// nothing is started unless the whole file is valid.
func Load(server *api.Server, file string) error {
	var entries []entry
	if err := strictyaml.DecodeFile(file, &entries); err != nil {
		return err
	}
	if entries == nil {
		return strictyaml.Position{File: file}.Errorf("the config is empty; for no proxies, write []")
	}
	named := map[string]bool{}
	for _, e := range entries {
		if named[e.Name] {
			return e.At.Errorf("a second proxy is named %q", e.Name)
		}
		named[e.Name] = true
	}
	for _, e := range entries {
		if err := server.Put(e.proxy()); err != nil {
			return e.At.Errorf("%w", err)
		}
	}
	return nil
}

type entry struct {
	Name     string  `yaml:"name"`
	Listen   string  `yaml:"listen"`
	Upstream string  `yaml:"upstream"`
	Enabled  *bool   `yaml:"enabled"`
	Offline  bool    `yaml:"offline"`
	Toxics   []toxic `yaml:"toxics"`
	// Logger is in Toxiproxy's replies, and so in whatever was copied from one.
	Logger struct{} `yaml:"logger"`

	At strictyaml.Position `yaml:"-"`
}

func (entry) FieldsInAnyCase() {}

func (e entry) Validate() error { return e.proxy().Validate() }

func (e entry) proxy() api.Proxy {
	p := api.Proxy{Name: e.Name, Listen: e.Listen, Upstream: e.Upstream, Disabled: e.Enabled != nil && !*e.Enabled, Offline: e.Offline}
	for _, t := range e.Toxics {
		p.Toxics = append(p.Toxics, t.Unquoted())
	}
	return p
}

type toxic struct {
	proxy.Toxic `yaml:",inline"`
	// Fired is in our own replies.
	Fired int `yaml:"fired"`
}

func (toxic) FieldsInAnyCase() {}

func (t toxic) Validate() error { return t.Unquoted().Validate() }
