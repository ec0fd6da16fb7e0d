//go:build soak

package deadzonetest

import (
	"testing"

	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/internal/testenv"
)

func TestSoakTheReferenceSurvivesSimulation(t *testing.T) {
	sim := reference()
	sim.Runs, sim.Seed = testenv.Runs(100_000), 0
	Explore(t, sim)
}

func TestSoakTheNotifyingServerSurvivesSimulation(t *testing.T) {
	sim := notifyingServer()
	sim.Runs, sim.Seed = testenv.Runs(5000), 0
	Explore(t, sim)
}

// Any failure here is a false alarm, or a bug in a specimen that was meant to have none.
func TestSoakCorrectClientsSurviveSimulation(t *testing.T) {
	for _, s := range clients.Correct {
		t.Run(s.Name, func(t *testing.T) {
			Explore(t, Simulation{Client: specimen(s.Name).Client, Config: s.Config, Runs: testenv.Runs(10_000)})
		})
	}
}
