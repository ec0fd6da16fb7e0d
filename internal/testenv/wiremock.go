package testenv

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// WireMockVersion is the release that the benchmarks compare with.
const WireMockVersion = "3.13.2"

// WireMock is a running WireMock, on loopback.
type WireMock struct {
	URL string
	PID int
	// Startup is the time from launching Java until WireMock said that it listens.
	Startup time.Duration
	// Stop kills it. The end of the test does so too.
	Stop func()
}

// WireMockJar fetches WireMock from npm, and returns its jar, which lasts as long as the test.
func WireMockJar(t testing.TB) string {
	t.Helper()
	Program(t, "java")
	dir := t.TempDir()
	install := exec.Command(Program(t, "npm"), "install", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "wiremock@"+WireMockVersion)
	if out, err := install.CombinedOutput(); err != nil {
		Missing(t, "wiremock from npm: "+string(out))
	}
	return filepath.Join(dir, "node_modules", "wiremock", "build", "wiremock-standalone-"+WireMockVersion+".jar")
}

// StartWireMock runs the jar on a free port, with any further flags, and returns once it listens.
func StartWireMock(t testing.TB, jar string, flags ...string) WireMock {
	t.Helper()
	cmd := exec.Command(Program(t, "java"), append([]string{"-jar", jar, "--bind-address", "127.0.0.1", "--port", "0"}, flags...)...)
	cmd.Dir, cmd.Stderr = t.TempDir(), os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	began := time.Now()
	require.NoError(t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	defer time.AfterFunc(time.Minute, stop).Stop()

	for lines := bufio.NewScanner(out); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port:"); ok {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return WireMock{URL: "http://127.0.0.1:" + strings.TrimSpace(port), PID: cmd.Process.Pid, Startup: time.Since(began), Stop: stop}
		}
	}
	t.Fatal("WireMock ended, or took a minute, without naming its port")
	return WireMock{}
}
