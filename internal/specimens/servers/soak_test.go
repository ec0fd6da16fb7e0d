//go:build soak

package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/internal/specimens/specimentest"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
)

func TestSoakReferencePasses(t *testing.T) {
	for _, store := range []string{"sqlite", "postgres"} {
		for seed := range testenv.Runs(100) {
			t.Run(fmt.Sprint(store, "/", seed), func(t *testing.T) {
				// A cluster for each seed, so that old databases do not fill the disk.
				var cluster *testenv.Cluster
				if store == "postgres" {
					cluster = testenv.StartPostgres(t)
				}
				target := reference(t, cluster)
				if seed%2 == 1 {
					testenv.KeepCoresBusy(t)
				}
				assertPasses(t, run(t, target, seed))
			})
		}
	}
}

func TestSoakVerdictsOnABusyMachine(t *testing.T) {
	testenv.KeepCoresBusy(t)
	for round := range testenv.Runs(10) {
		t.Run(fmt.Sprint("round", round+1), func(t *testing.T) { catchEachBug(t, round+1) })
	}
}

// TestSoakRaces logs how often each race is caught, and requires every time at 2 ms.
func TestSoakRaces(t *testing.T) {
	for _, bug := range []trait{checkThenInsert, orderBeforeKey, hangUpCancelsKey} {
		for _, window := range []trait{"2ms", "1ms", "200us", "50us", "0s"} {
			t.Run(fmt.Sprint(bug, "/", window), func(t *testing.T) {
				runs, caught := testenv.Runs(100), 0
				for seed := range runs {
					r := run(t, targetOf(specimen(t, "-window", window, bug)), seed, bugs[bug].scenario)
					if slices.Contains(specimentest.Causes(r.Results[0]), scenarios.Rule(bugs[bug].rule)) {
						caught++
					} else {
						assertPasses(t, r)
					}
				}
				t.Logf("caught %d times in %d", caught, runs)
				if window == "2ms" {
					assert.Equal(t, runs, caught)
				}
			})
		}
	}
}
