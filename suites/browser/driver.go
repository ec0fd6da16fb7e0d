package browser

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/mxschmitt/playwright-go"

	"github.com/deadzone/deadzone/suites/config"
)

// launcher stands in for the browser's executable, to note the id of its process
// group: Playwright gives each browser a group of its own, but does not say which.
const launcher = `#!/bin/sh
echo $$ >"$DEADZONE_PID_FILE" && exec "$DEADZONE_EXECUTABLE" "$@"
`

// janitor waits for its stdin to end, as it does even when deadzone is killed. It
// then kills every browser and removes their folder, which a dying one may still write to.
const janitor = `trap '' HUP INT TERM
read _
rm -f "$1/launcher"
for file in "$1"/*/pid; do read pid <"$file" && kill -KILL "-$pid"; done
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// driver is Playwright, and the folder that holds all that its browsers write.
type driver struct {
	playwright *playwright.Playwright
	engine     playwright.BrowserType
	executable string
	hosts      []string // that Chromium may reach
	headed     bool
	root       string
	janitor    *exec.Cmd
	lifeline   io.Closer
	// shared is the browser for scenarios that do not disturb their client.
	shared func() (*process, error)
}

func startDriver(settings config.Browser, pageHost string, headed bool) (_ *driver, err error) {
	pw, err := runPlaywright()
	if err != nil {
		return nil, err
	}
	engines := map[string]playwright.BrowserType{chromium: pw.Chromium, "firefox": pw.Firefox, "webkit": pw.WebKit}
	d := &driver{playwright: pw, engine: engines[settings.Engine], executable: settings.Path, headed: headed}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.stop())
		}
	}()
	if d.executable == "" {
		if d.executable, err = installBrowser(d.engine); err != nil {
			return nil, err
		}
	}
	d.hosts = append([]string{pageHost}, settings.Hosts...)
	d.shared = sync.OnceValues(func() (*process, error) { return d.launch("shared", syncTries) })

	// The name is short because Chromium puts a socket under it, whose path has a limit.
	if d.root, err = os.MkdirTemp("", "deadzone-"); err != nil {
		return nil, err
	}
	cmd := exec.Command("/bin/sh", "-c", janitor, "deadzone", d.root)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if d.lifeline, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(d.root))
	}
	d.janitor = cmd
	return d, os.WriteFile(filepath.Join(d.root, "launcher"), []byte(launcher), 0o700)
}

func (d *driver) isChromium() bool { return d.engine.Name() == chromium }

func (d *driver) stop() (err error) {
	if d.janitor != nil {
		err = errors.Join(d.lifeline.Close(), d.janitor.Wait())
	}
	// Playwright writes out the end of a trace when it sees its browser die.
	return errors.Join(err, d.playwright.Stop(), os.RemoveAll(d.root))
}

// process is a running browser, on a profile that is on disk.
type process struct {
	context playwright.BrowserContext
	// kill sends all of the browser SIGKILL, and returns once it is gone.
	kill func()
}

func (d *driver) tracesDir(profile string) string { return filepath.Join(d.root, profile, "traces") }

// launch starts a browser on the named profile, as that was last left.
func (d *driver) launch(profile string, syncTries int) (*process, error) {
	dir := filepath.Join(d.root, profile)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	pidFile := filepath.Join(dir, "pid")
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	env["DEADZONE_PID_FILE"], env["DEADZONE_EXECUTABLE"] = pidFile, d.executable
	// A killed browser leaves its temporary files, and a crashed page a report.
	env["TMPDIR"], env["BREAKPAD_DUMP_LOCATION"] = d.root, dir
	var args []string
	if d.isChromium() {
		args = chromiumArgs(d.hosts, syncTries)
	}

	context, err := d.engine.LaunchPersistentContext(filepath.Join(dir, "profile"), playwright.BrowserTypeLaunchPersistentContextOptions{
		ExecutablePath: new(filepath.Join(d.root, "launcher")), Args: args, Env: env, Headless: new(!d.headed),
		ArtifactsDir: new(dir), TracesDir: new(d.tracesDir(profile)),
		HandleSIGINT: new(false), Timeout: new(60_000.0),
	})
	if err != nil {
		os.Remove(pidFile)
		return nil, fmt.Errorf("%s did not start: %s", d.executable, launchFailure(err))
	}
	gone := make(chan struct{})
	context.OnClose(func(playwright.BrowserContext) {
		os.Remove(pidFile) // the id may now be given to a stranger
		close(gone)
	})
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return nil, err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, err
	}
	return &process{context: context, kill: func() {
		select {
		case <-gone:
		default:
			_ = syscall.Kill(-pid, syscall.SIGKILL) // it fails only if the group is already gone
			awaitEnd(gone)
		}
	}}, nil
}

// launchFailure keeps the cause and what the browser printed, out of Playwright's pages of log.
func launchFailure(err error) string {
	const mostLines = 8
	var lines []string
	for line := range strings.Lines(err.Error()) {
		_, printed, isOutput := strings.Cut(line, "][err] ")
		if len(lines) == 0 {
			lines = append(lines, firstLine(err))
		} else if strings.HasPrefix(line, "Call log:") || len(lines) == mostLines {
			break
		} else if isOutput {
			lines = append(lines, strings.TrimSpace(printed))
		} else if advice, boxed := strings.CutPrefix(line, "║"); boxed && !strings.Contains(line, "<3") {
			lines = append(lines, strings.Trim(advice, "║ \n"))
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.ReplaceAll(line, "playwright: ", "")
}
