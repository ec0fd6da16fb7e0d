// Package testenv gives tests their outside programs, and decides what a test
// does when one is missing.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test and says what to install. In CI it fails instead, so
// that a green run has left nothing out. go test hides skips, so each is also
// added to the file in DEADZONE_LEFT_OUT, which `make test` prints.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s", what)
	}
	message := fmt.Sprintf("LEFT OUT: %s needs %s", t.Name(), what)
	if file, err := os.OpenFile(os.Getenv("DEADZONE_LEFT_OUT"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(file, message)
		file.Close()
	}
	t.Skip(message)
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
