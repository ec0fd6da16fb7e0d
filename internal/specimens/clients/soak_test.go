//go:build soak

package clients_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSoakVerdictsOnABusyMachine(t *testing.T) {
	binary := build(t)
	for range runtime.NumCPU() {
		// It ends with its parent, even if that is killed.
		burner := exec.CommandContext(t.Context(), "sh", "-c", `while kill -0 $PPID; do :; done`)
		require.NoError(t, burner.Start())
		t.Cleanup(func() { _ = burner.Wait() })
	}
	for round := range 10 {
		t.Run(fmt.Sprint("round", round+1), func(t *testing.T) {
			catchEveryBug(t, binary)
			passCatalog(t, binary)
		})
	}
}
