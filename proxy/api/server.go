// Package api serves Toxiproxy's HTTP API over a set of named proxies.
package api

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/deadzone/deadzone/proxy"
	"github.com/deadzone/deadzone/proxy/controlguard"
)

// Options configure a Server. The zero value works.
type Options struct {
	// Seed, with a proxy's name, decides that proxy's random choices.
	Seed int64
	// Token, if set, must come with every request as a bearer token.
	Token string
	Guard controlguard.Guard
	// ProxyMetrics and RuntimeMetrics each put a group of metrics on /metrics.
	ProxyMetrics, RuntimeMetrics bool
	// Logger defaults to silence.
	Logger *slog.Logger
}

// Server is an http.Handler that owns the proxies made through it.
type Server struct {
	options Options
	handler http.Handler

	mu      sync.Mutex // never held while waiting on a caller or a proxied connection
	proxies map[string]*entry
}

// New returns a server with no proxies.
func New(options Options) *Server {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Server{options: options, proxies: map[string]*entry{}}
	s.handler = options.Guard.Wrap(s.admit(s.routes()))
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close closes and forgets every proxy.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, e := range s.proxies {
		errs = append(errs, e.disable())
	}
	clear(s.proxies)
	return errors.Join(errs...)
}

// An entry is a proxy with what the API knows it by.
type entry struct {
	*proxy.Proxy
	name, listen, upstream string
	enabled                bool
	log                    *slog.Logger
}

// build makes a proxy with its toxics in place before the first client can connect.
func (s *Server) build(spec proxySpec) (*entry, error) {
	name := fnv.New64a()
	name.Write([]byte(spec.Name))
	log := s.options.Logger.With("proxy", spec.Name)
	e := &entry{name: spec.Name, listen: spec.Listen, upstream: spec.Upstream, log: log}
	e.Proxy = proxy.New(proxy.Config{
		Seed:    s.options.Seed ^ int64(name.Sum64()),
		OnError: func(err error) { log.Warn(err.Error()) },
	})
	e.SetOffline(spec.Offline)
	if err := e.addToxics(spec.Toxics); err != nil {
		return nil, err
	}
	if spec.Enabled == nil || *spec.Enabled {
		return e, e.enable()
	}
	return e, nil
}

// put makes the named proxy match spec. One that already has the right
// addresses keeps its connections, and its toxics unless spec lists some.
func (s *Server) put(spec proxySpec) (*entry, error) {
	old := s.proxies[spec.Name]
	if old != nil && old.hasAddresses(spec.Listen, spec.Upstream) {
		if len(spec.Toxics) > 0 {
			old.ClearToxics()
		}
		if spec.Offline {
			old.SetOffline(true)
		}
		return old, old.addToxics(spec.Toxics)
	}
	wasEnabled := old != nil && old.enabled
	if wasEnabled {
		if err := old.disable(); err != nil {
			return nil, err
		}
	}
	e, err := s.build(spec)
	if err != nil {
		if wasEnabled {
			err = errors.Join(err, old.enable())
		}
		return nil, err
	}
	s.proxies[spec.Name] = e
	return e, nil
}

func (e *entry) addToxics(toxics []toxicSpec) error {
	for _, t := range toxics {
		if err := e.AddToxic(t.Toxic); err != nil {
			return toxicFailure(err)
		}
	}
	return nil
}

func (e *entry) enable() error {
	if e.enabled {
		return nil
	}
	if err := e.Open(e.listen, e.upstream); err != nil {
		return err
	}
	e.enabled, e.listen = true, e.Addr()
	e.log.Info("proxy started", "listen", e.listen, "upstream", e.upstream)
	return nil
}

func (e *entry) disable() error {
	if !e.enabled {
		return nil
	}
	e.enabled = false
	e.log.Info("proxy stopped")
	return e.Close()
}

// update applies new settings, or puts the old ones back if it cannot.
func (e *entry) update(listen, upstream string, enabled bool) error {
	before := *e
	if moved := !e.hasAddresses(listen, upstream); moved || !enabled {
		if err := e.disable(); err != nil {
			return err
		}
		if moved {
			e.listen, e.upstream = listen, upstream
		}
	}
	if !enabled {
		return nil
	}
	err := e.enable()
	if err != nil {
		e.listen, e.upstream = before.listen, before.upstream
		if before.enabled {
			err = errors.Join(err, e.enable())
		}
	}
	return err
}

func (e *entry) hasAddresses(listen, upstream string) bool {
	return upstream == e.upstream && (listen == e.listen || resolve(listen) == resolve(e.listen))
}

// resolve spells a listening address one way, so that localhost:1 equals 127.0.0.1:1.
func resolve(listen string) string {
	addr, err := net.ResolveTCPAddr("tcp", listen)
	switch {
	case err != nil:
		return listen
	case addr.IP == nil || addr.IP.IsUnspecified():
		return fmt.Sprint(":", addr.Port)
	}
	return addr.String()
}
