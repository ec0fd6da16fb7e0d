package deadzonetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/deadzone/deadzone/internal/refadapter"
	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/explore"
	"github.com/deadzone/deadzone/suites/report"
)

// Dial connects within a simulation. It is what an http.Transport takes as DialContext.
type Dial = func(ctx context.Context, network, addr string) (net.Conn, error)

// Simulation is Go code that runs under testing/synctest, on a network in memory
// and in virtual time. An end that is left out is the reference.
type Simulation struct {
	// Client makes one instance of the client, which must connect through dial.
	Client func(dial Dial) adapter.Handler
	// Server makes one instance of the server, which keeps its data in place.Dir
	// and is closed if it is an io.Closer. Config.Server describes it.
	Server func(place suites.Place) (http.Handler, error)
	// Config is as in deadzone.yaml, without commands, pages or URLs.
	Config config.Config

	// Runs and For end an exploration, whichever comes first. With neither, Runs is 1000.
	Runs int
	For  time.Duration // of real time
	// Seed fixes the scenarios. DEADZONE_SEED overrides it. The default is a random one.
	Seed int64
	// Without names kinds of trouble to leave out of an exploration.
	Without []string
	// Out is the folder that failures are saved in. By default they are only printed.
	Out string
}

// Explore generates scenarios and fails the test once for each distinct failure, shrunk.
func Explore(t *testing.T, sim Simulation) {
	t.Helper()
	r, progress, err := sim.search(t, false)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("client: %s; server: %s; seed %d\n%s", r.Client, r.Server, r.Seed, progress.Summary())
	for _, result := range r.Results {
		if result.Verdict != report.Pass {
			tell(t, result)
		}
	}
	if r.ExitStatus() != 0 && !t.Failed() {
		t.Error("nothing ran, so nothing is proven")
	}
}

// Simulate is Run for a simulation, and so repeats the files that Explore saves.
func Simulate(t *testing.T, sim Simulation, names ...string) {
	t.Helper()
	target, subjects, err := sim.target()
	list := scenarios.Catalog(subjects...)
	if len(names) > 0 && err == nil {
		list, err = scenarios.Select(names...)
	}
	if err == nil {
		err = sim.withEngine(t, target, list, func(engine *simulator) {
			for _, scenario := range list {
				t.Run(scenario.Name, func(t *testing.T) {
					result := engine.Run(t.Context(), scenario, sim.Seed)
					result.Named, result.Again = scenario.Among(names), fmt.Sprintf("DEADZONE_SEED=%d go test -run '%s$'", sim.Seed, t.Name())
					if tell(t, result); result.Verdict == report.Skip {
						t.SkipNow()
					}
				})
			}
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func tell(t *testing.T, result report.Result) {
	t.Helper()
	story := told(func(terminal report.Terminal) { terminal.Story(result) })
	if result.Fails() || result.Unjudged() {
		t.Error(story)
	} else if result.Verdict != report.Pass || len(result.Unobserved) > 0 {
		t.Log(story)
	}
}

func (sim Simulation) search(t *testing.T, failFast bool) (r *report.Report, progress explore.Progress, err error) {
	target, subjects, err := sim.target()
	if err = cmp.Or(err, explore.CheckTroubles(sim.Without)); err != nil {
		return nil, progress, err
	}
	if sim.For == 0 {
		sim.Runs = cmp.Or(sim.Runs, 1000)
	}
	search := explore.New(target, explore.Options{
		Subjects: subjects, Seed: sim.Seed, Runs: sim.Runs, For: sim.For, Out: sim.Out, Without: sim.Without, FailFast: failFast,
		Parallel: 2 * runtime.GOMAXPROCS(0), // so that no bubble waits for the generator
		Again: func(s *scenarios.Scenario, _ int64) string {
			return fmt.Sprintf("deadzonetest.Simulate(t, sim, %q)", s.Source())
		},
	})
	err = sim.withEngine(t, target, search.Samples(), func(engine *simulator) { r = search.Run(engine.ctx, engine) })
	return r, search.Progress(), err
}

func (sim *Simulation) withEngine(t *testing.T, target suites.Target, list []*scenarios.Scenario, use func(*simulator)) error {
	engine, err := startSimulator(t, target, list)
	if err != nil {
		return err
	}
	if heading := engine.Report(sim.Seed, nil); len(heading.SetUpErrors) > 0 {
		return errors.Join(errors.New(told(func(terminal report.Terminal) { terminal.SetUpErrors(heading) })), engine.close())
	}
	use(engine)
	return engine.close()
}

// target puts the two ends together, and settles the seed.
func (sim *Simulation) target() (target suites.Target, subjects []scenarios.Subject, err error) {
	cfg := sim.Config
	if cfg.Client.Own() || cfg.Server.Own() || cfg.Server.Effects.Command != "" {
		return target, nil, errors.New("a command, page or URL cannot run in virtual time: give Simulation.Client or Simulation.Server, and effects.get")
	}
	if sim.Runs < 0 || sim.For < 0 {
		return target, nil, errors.New("Simulation.Runs and Simulation.For cannot be negative")
	}
	sim.Seed = cmp.Or(sim.Seed, rand.Int64N(1_000_000))
	if text := os.Getenv("DEADZONE_SEED"); text != "" {
		if sim.Seed, err = strconv.ParseInt(text, 10, 64); err != nil {
			return target, nil, fmt.Errorf("DEADZONE_SEED: %w", err)
		}
	}

	name, open := "a Go client", sim.Client
	if open == nil {
		name, open = refends.ClientName, refadapter.New
	}
	target = suites.Target{Config: cfg, Client: suites.HandlerClient(name, func(place suites.Place) adapter.Handler { return open(place.Network.Dial) })}
	if sim.Server != nil {
		target.Server = suites.HandlerServer("a Go handler", func(_ context.Context, place suites.Place) (http.Handler, error) { return sim.Server(place) })
	}
	return refends.Complete(target, ""), scenarios.Subjects(sim.Client != nil || cfg.Server.StandIn != nil, sim.Server != nil), cfg.Server.Validate()
}
