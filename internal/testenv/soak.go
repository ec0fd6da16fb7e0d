package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"
)

// Runs is how many rounds a soak makes: full, unless DEADZONE_RUNS says otherwise.
func Runs(full int) int {
	if n, err := strconv.Atoi(os.Getenv("DEADZONE_RUNS")); err == nil {
		return n
	}
	return full
}

// KeepCoresBusy spins a process on every core until the test ends. Each also
// stops if the test binary is gone.
func KeepCoresBusy(t testing.TB) {
	t.Helper()
	for range runtime.NumCPU() {
		spinner := exec.CommandContext(t.Context(), "/bin/sh", "-c", `while kill -0 $PPID; do :; done`)
		if err := spinner.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = spinner.Wait() }) // the context has killed it
	}
}
