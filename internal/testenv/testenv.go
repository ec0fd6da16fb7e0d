// Package testenv decides what a test does when an outside program is missing.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test and says what to install. In CI it fails instead, so
// that a green run has left nothing out. `make test` lists these skips.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("LEFT OUT: %s needs %s", t.Name(), what)
}

// Program returns the path of a program on PATH that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}
