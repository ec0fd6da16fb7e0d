package browser

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/mxschmitt/playwright-go"

	"github.com/deadzone/deadzone/suites/config"
)

// driver is Playwright, set up for one browser.
type driver struct {
	scratch    *scratch
	playwright *playwright.Playwright
	engine     playwright.BrowserType
	executable string
	hosts      []string // that Chromium may reach
	headed     bool
	// shared is the browser for scenarios that do not disturb their client.
	shared func() (*process, error)
}

func startDriver(settings config.Browser, pageHost string, headed bool) (_ *driver, err error) {
	d := &driver{executable: settings.Path, hosts: append([]string{pageHost}, settings.Hosts...), headed: headed}
	d.shared = sync.OnceValues(func() (*process, error) { return d.launch("shared", syncTries) })
	if d.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	if err := d.install(settings.Engine); err != nil {
		return nil, errors.Join(err, d.stop())
	}
	return d, nil
}

func (d *driver) isChromium() bool { return d.engine.Name() == chromium }

func (d *driver) stop() error {
	return d.scratch.remove(func() error {
		if d.playwright == nil {
			return nil
		}
		return d.playwright.Stop()
	})
}

// process is a running browser, on a profile that is on disk.
type process struct {
	context playwright.BrowserContext
	// kill sends all of the browser SIGKILL, and returns once it is gone.
	kill func()
}

func (d *driver) tracesDir(profile string) string { return d.scratch.path(profile, "traces") }

// launch starts a browser on the named profile, as that was last left.
func (d *driver) launch(profile string, syncTries int) (*process, error) {
	dir := d.scratch.path(profile)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	pidFile := filepath.Join(dir, "pid")
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	env["DEADZONE_BROWSER_DIR"], env["DEADZONE_EXECUTABLE"] = dir, d.executable
	env["BREAKPAD_DUMP_LOCATION"] = dir // or a crashed page leaves a report in the user's home
	var args []string
	if d.isChromium() {
		args = chromiumArgs(d.hosts, syncTries)
	}

	context, err := d.engine.LaunchPersistentContext(filepath.Join(dir, "profile"), playwright.BrowserTypeLaunchPersistentContextOptions{
		ExecutablePath: new(d.scratch.path(browserWrapper)), Args: args, Env: env, Headless: new(!d.headed),
		TracesDir: new(d.tracesDir(profile)), HandleSIGINT: new(false), Timeout: new(60_000.0),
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
