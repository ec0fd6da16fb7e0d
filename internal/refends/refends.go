// Package refends makes the reference outbox and server the two ends of a suite.
package refends

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/reference/server"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
)

// ClientName is what reports call the reference outbox.
const ClientName = refadapter.Name

const serverName = "deadzone reference server"

var users = map[string]string{"test-ana": "ana", "test-ana-rotated": "ana", "test-ben": "ben"}

// Client is the reference outbox, run by the deadzone binary at path.
func Client(binary string) suites.Client {
	return suites.CommandClient(suites.Command{Name: ClientName, Argv: []string{binary, "adapter"}})
}

// Config describes the reference server as deadzone.yaml would any other.
func Config() config.Server {
	write := func(method, path, kind, extra string) *config.Request {
		return &config.Request{Method: method, Path: path, Body: `{"entity":"{{entity}}","type":"shipment.` + kind + `","payload":{{payload}}` + extra + `}`}
	}
	return config.Server{
		Timing:       config.ServerTiming{LockMS: new(2000), NotifyMS: 1200},
		Write:        write(http.MethodPost, "/v1/mutations", "collected", ""),
		SecondWrite:  write(http.MethodPatch, "/v1/entities/{{entity}}", "collected", ""),
		NaturalWrite: write(http.MethodPost, "/v1/mutations", "created", ""),
		Versions:     &config.Versions{Write: *write(http.MethodPost, "/v1/mutations", "edited", `,"entityVersion":{{version}}`), JSON: "version"},
		Effects:      config.Effects{Get: "/v1/mutations"},
		Users:        []config.Headers{{"Authorization": "Bearer test-ana"}, {"Authorization": "Bearer test-ben"}},
		Rotated:      config.Headers{"Authorization": "Bearer test-ana-rotated"},
		Replicas:     true,
		Receipt:      "receipt",

		Notifications: &config.Notifications{Get: "/v1/mutations?entity={{entity}}", JSON: "0.notification"},
	}
}

// ServeCommand runs the reference server, as Config describes it, with the deadzone binary at path.
func ServeCommand(binary string, flags ...string) suites.Command {
	argv := []string{binary, "serve", "--notify-timeout", "1s"}
	for token, user := range users {
		argv = append(argv, "--token", token+"="+user)
	}
	// A DEADZONE_DB meant for `deadzone serve` must not take a scenario's writes.
	return suites.Command{Name: serverName, Argv: slices.Concat(argv, flags), Env: []string{"DEADZONE_DB="}}
}

// WithServer returns the target with the reference as its server. It runs in
// this process, which is quicker, unless a scenario kills it or gives it a
// provider; then the deadzone binary runs it. With no binary, those are skipped.
func WithServer(target suites.Target, binary string) suites.Target {
	level := target.Config.Server.Level
	target.Config.Server = Config()
	target.Config.Server.Level = level
	s := referenceServer{Server: suites.HandlerServer(serverName, open)}
	if binary != "" {
		s.child = suites.CommandServer(ServeCommand(binary))
	} else {
		target.Config.Server.Replicas, target.Config.Server.Notifications = false, nil
	}
	target.Server = s
	return target
}

func open(ctx context.Context, place suites.Place) (http.Handler, error) {
	return server.Open(ctx, server.Config{
		DB: filepath.Join(place.Dir, "server.db"), Authenticate: server.BearerTokens(users), Log: slog.New(slog.NewTextHandler(place.Log, nil)),
	})
}

type referenceServer struct {
	suites.Server
	child suites.Server
}

func (s referenceServer) Traits() suites.Traits {
	traits := s.Server.Traits()
	if s.child != nil {
		traits = s.child.Traits()
	}
	traits.Wire = suites.ReferenceWire
	return traits
}

func (s referenceServer) Launch(ctx context.Context, place suites.Place) (suites.ServerInstance, error) {
	if place.Disturbed || place.NotifyURL != "" {
		return s.child.Launch(ctx, place)
	}
	return s.Server.Launch(ctx, place)
}

// Complete gives a target that has no server yet the one that its config names:
// a command, a URL, the stand-in or, failing those, the reference.
func Complete(target suites.Target, binary string) suites.Target {
	switch own := target.Config.Server; {
	case target.Server != nil:
	case own.Command != "":
		target.Server = suites.CommandServer(suites.Shell(own.Command, target.Config.Dir()))
	case own.URL != "":
		target.Server = suites.RunningServer(own.URL, own.ReplicaURL)
	case own.StandIn != nil:
		return target.WithStandIn()
	default:
		return WithServer(target, binary)
	}
	return target
}
