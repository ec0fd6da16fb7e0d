// Package deadzonetest runs scenarios from go test, one subtest each, on the
// same engine as the deadzone command.
//
//	func TestSync(t *testing.T) {
//		deadzonetest.Run(t, suites.Target{Client: deadzonetest.Client(newAdapter)})
//	}
//
// Select scenarios with -run, as in -run TestSync/lost-ack, and repeat a run
// by setting DEADZONE_SEED.
package deadzonetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/report"
)

// Client is a Go client that runs inside the test. Scenarios that kill it are
// skipped; to run those too, use ChildClient.
func Client(open func() adapter.Handler) suites.Client {
	return suites.HandlerClient("a Go client", func(suites.Place) adapter.Handler { return open() })
}

// Server is a Go handler that runs inside the test, opened afresh for each
// scenario with a folder of its own. The target's Config.Server describes it.
// Scenarios that kill it are skipped; to run those too, use ChildServer.
func Server(open func(dir string) (http.Handler, error)) suites.Server {
	return suites.HandlerServer("a Go handler", func(_ context.Context, place suites.Place) (http.Handler, error) { return open(place.Dir) })
}

// Run runs scenarios, named as on the command line, side by side. With none
// named, it runs the catalog for the ends that the target gives, in its fields
// or its Config. An end that it leaves out is the reference.
func Run(t *testing.T, target suites.Target, names ...string) {
	t.Helper()
	if target.Client == nil && target.Config.Client.Page != "" {
		t.Fatal("client.page needs the browser driver: pass the target through browser.WithPage")
	}
	target, subjects := complete(target)
	list, err := scenarios.Select(names...)
	if len(names) == 0 {
		list = scenarios.Catalog(subjects...)
	}
	if err == nil {
		err = target.Config.Server.Validate()
	}
	seed := rand.Int64N(1_000_000)
	if text := os.Getenv("DEADZONE_SEED"); text != "" && err == nil {
		seed, err = strconv.ParseInt(text, 10, 64)
	}
	if err != nil {
		t.Fatal(err)
	}

	suite := suites.Open(t.Context(), target, list, suites.Options{Again: func(s *scenarios.Scenario, seed int64) string {
		return fmt.Sprintf("DEADZONE_SEED=%d go test -run '%s/^%s$'", seed, t.Name(), s.Name)
	}})
	defer suite.Close()
	heading := suite.Report(seed, nil)
	if len(heading.SetUpErrors) > 0 {
		t.Fatal(told(func(terminal report.Terminal) { terminal.SetUpErrors(heading) }))
	}
	t.Logf("client: %s; server: %s; seed %d", heading.Client, heading.Server, seed)

	// Not t.Parallel, which would run only as many at once as there are cores, when they mostly wait.
	var running sync.WaitGroup
	turns := make(chan struct{}, suite.Parallel())
	for _, scenario := range list {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(scenario.Name, func(t *testing.T) {
				result := suite.Run(t.Context(), scenario, seed)
				result.Named = scenario.Among(names)
				story := told(func(terminal report.Terminal) { terminal.Story(result) })
				switch {
				case result.Fails() || result.Unjudged():
					t.Error(story)
				case result.Verdict == report.Skip:
					t.Skip(result.Reason)
				case result.Known() || len(result.Unobserved) > 0:
					t.Log(story)
				}
			})
		})
	}
	running.Wait()
}

func told(tell func(report.Terminal)) string {
	var text strings.Builder
	tell(report.Terminal{Out: &text})
	return "\n" + text.String()
}

func complete(target suites.Target) (suites.Target, []scenarios.Subject) {
	cfg := &target.Config
	if target.Client == nil && cfg.Client.Command != "" {
		target.Client = suites.CommandClient(suites.Shell(cfg.Client.Command, cfg.Dir()))
	}
	subjects := scenarios.Subjects(target.Client != nil, target.Server != nil || cfg.Server.Own())
	if target.Client == nil {
		target.Client = suites.HandlerClient(refends.ClientName, func(suites.Place) adapter.Handler { return refadapter.New(nil) })
	}
	return refends.Complete(target, ""), subjects
}
