//go:build browser

package browser_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
)

func deadzone(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), testenv.Deadzone(t), append([]string{"run"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "PLAYWRIGHT_NODEJS_PATH=") // another test's driver sets it while it starts
	return cmd
}

func exits(t *testing.T, status int, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v\n%s", err, output)
	return string(output)
}

func TestAPageThatCannotStartGivesStatus2AndItsConsole(t *testing.T) {
	t.Parallel()
	dir := folder(t, `window.deadzone = { start() { console.log("opening the store"); throw new Error("no store") } }`)
	output := exits(t, 2, deadzone(t, dir, "clean", "--page", "index.html"))
	assert.Contains(t, output, "refused start: no store")
	assert.Contains(t, output, "opening the store")
}

func TestAFailureNamesItsArtifactsAndHowToRepeatIt(t *testing.T) {
	t.Parallel()
	dir := folder(t, `
		let session;
		const send = (body) => fetch(session.url + "/v1/mutations", { method: "POST", body, headers: {
			Authorization: "Bearer " + session.token, "Content-Type": "application/json", "Idempotency-Key": crypto.randomUUID(),
		} }).then((response) => response.json()).catch(() => send(body));
		window.deadzone = { start: (request) => void (session = request), write: (write) => send(JSON.stringify(write)), status() {} };`)
	output := exits(t, 1, deadzone(t, dir, "lost-ack", "--page", ".", "--seed", "7"))
	assert.Contains(t, output, "deadzone run lost-ack --seed 7 --page .")
	for _, name := range []string{"deadzone-artifacts/lost-ack.png", "deadzone-artifacts/lost-ack.trace.zip"} {
		assert.Contains(t, output, name)
		assert.FileExists(t, filepath.Join(dir, name))
	}
}

func TestWithNoBrowserItSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	dir := folder(t, "")
	mirror := httptest.NewServer(http.NotFoundHandler())
	defer mirror.Close()
	require.NoError(t, os.Symlink(testenv.Program(t, "node"), filepath.Join(dir, "node")))
	cmd := deadzone(t, dir, "clean", "--page", ".")
	cmd.Env = append(cmd.Environ(), "PATH="+dir, "TMPDIR="+dir, "DEADZONE_BROWSER=", "PLAYWRIGHT_BROWSERS_PATH="+dir, "PLAYWRIGHT_DOWNLOAD_HOST="+mirror.URL)
	assert.Contains(t, exits(t, 2, cmd), "apt-get install chromium")
	left, _ := filepath.Glob(filepath.Join(dir, "deadzone-*"))
	assert.Empty(t, left)
}

// processesUnder finds the processes whose command line or environment mentions dir.
func processesUnder(dir string) (found []string) {
	for _, part := range []string{"cmdline", "environ"} {
		files, _ := filepath.Glob("/proc/[0-9]*/" + part)
		for _, file := range files {
			if text, _ := os.ReadFile(file); bytes.Contains(text, []byte(dir)) {
				found = append(found, file)
			}
		}
	}
	return found
}

func TestNothingIsLeftBehind(t *testing.T) {
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		t.Skip("it looks for processes in /proc")
	}
	testenv.Program(t, "chromium")
	for name, stop := range map[string]func(pid int) error{
		"Ctrl-C":               func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"SIGKILL":              func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
		"SIGKILL of its group": func(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			started := make(chan struct{})
			start := sync.OnceFunc(func() { close(started) })
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/started" {
					start()
				}
				fmt.Fprint(w, `<!doctype html><script>deadzone = { start: () => fetch("started").then(() => new Promise(() => {})) }</script>`)
			}))
			defer site.Close()
			temp := t.TempDir() // too long a path for Chromium's socket

			cmd := deadzone(t, t.TempDir(), "clean", "--page", site.URL)
			cmd.Env, cmd.SysProcAttr = append(cmd.Environ(), "TMPDIR="+temp), &syscall.SysProcAttr{Setpgid: true}
			require.NoError(t, cmd.Start())
			ended := make(chan error, 1)
			go func() { ended <- cmd.Wait() }()
			select {
			case <-started:
			case err := <-ended:
				t.Fatalf("deadzone ended before its page started: %v", err)
			}
			profiles, _ := filepath.Glob(filepath.Join(temp, "*", "shared"))
			require.Len(t, profiles, 1)
			require.Greater(t, len(processesUnder(temp)), 3)

			require.NoError(t, stop(cmd.Process.Pid))
			require.Error(t, <-ended)
			assert.EventuallyWithT(t, func(t *assert.CollectT) {
				assert.Empty(t, processesUnder(temp))
				assert.NoDirExists(t, filepath.Dir(profiles[0]))
				left, _ := os.ReadDir(temp)
				for _, entry := range left {
					assert.NotEqual(t, "Ctrl-C", name, "%s is left", entry.Name())
					assert.Regexp(t, "^deadzone-", entry.Name(), "only a scenario's own folder may outlive a kill")
				}
			}, patience, 10*glance)
		})
	}
}

func TestFlagsThatWouldBeIgnoredAreRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "stray.yaml"), []byte("client: {browser: {engine: firefox}}"), 0o600))
	for want, args := range map[string][]string{
		"it needs --page or client.page": {"--headed"},
		"--page is empty":                {"--page", ""},
		"[client page] were all set":     {"--page", ".", "--client", "true"},
		"neither client.page nor --page": {"--config", "stray.yaml"},
	} {
		assert.Contains(t, exits(t, 2, deadzone(t, dir, args...)), want)
	}
}
