package testenv

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// The go command keeps a tool's executable in its cache, so every test package shares one build.
var deadzone = sync.OnceValues(func() (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", "tool", "-n", "github.com/deadzone/deadzone/cmd/deadzone")
	cmd.Stderr = &stderr
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("build deadzone: %w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(path)), nil
})

// Deadzone returns the path of the deadzone binary, built from this checkout as users build it.
func Deadzone(t testing.TB) string {
	t.Helper()
	path, err := deadzone()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
