//go:build soak

package clients_test

import (
	"fmt"
	"testing"

	"github.com/deadzone/deadzone/internal/testenv"
)

func TestSoakVerdictsOnABusyMachine(t *testing.T) {
	binary := build(t)
	testenv.KeepCoresBusy(t)
	for round := range testenv.Runs(10) {
		t.Run(fmt.Sprint("round", round+1), func(t *testing.T) {
			catchEveryBug(t, binary, round+1)
			passCatalog(t, binary, round+1)
		})
	}
}
