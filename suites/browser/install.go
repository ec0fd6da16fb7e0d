package browser

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/mxschmitt/playwright-go"

	"github.com/deadzone/deadzone/suites/config"
)

const chromium = "chromium"

var chromiumNames = []string{
	"chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// findExecutable returns "" when the browser is to be Playwright's own.
func findExecutable(settings config.Browser, dir string) (string, error) {
	named, setting := settings.Path, "client.browser.path"
	if strings.ContainsRune(named, filepath.Separator) {
		named, _ = filepath.Abs(within(dir, named)) // LookPath reports a path that could not be made
	}
	if named == "" && settings.Engine == chromium {
		named, setting = os.Getenv("DEADZONE_BROWSER"), "DEADZONE_BROWSER"
	}
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("%s names no browser: %w", setting, err)
		}
		return filepath.Abs(path)
	}
	for _, name := range chromiumNames {
		if path, err := exec.LookPath(name); err == nil && settings.Engine == chromium {
			return path, nil
		}
	}
	return "", nil
}

// nodeSetting is how playwright-go is told of a Node.js. Without one, it downloads its own.
const nodeSetting = "PLAYWRIGHT_NODEJS_PATH"

// install starts Playwright, after fetching whatever is missing of it and the browser.
func (d *driver) install(engine string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	cache = filepath.Join(cache, "ms-playwright-go")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return err
	}
	// Another run must not start what this one is still unpacking, nor another suite meet its nodeSetting.
	installing := flock.New(filepath.Join(cache, "deadzone.lock"))
	if err := installing.Lock(); err != nil {
		return err
	}
	defer installing.Close()
	defer os.Setenv(nodeSetting, os.Getenv(nodeSetting))

	// All that it would log is that it could not reach a driver which has been stopped.
	options := &playwright.RunOptions{SkipInstallBrowsers: true, Logger: slog.New(slog.DiscardHandler)}
	if err := d.runPlaywright(options); err != nil {
		return fmt.Errorf("the Playwright driver is not available: %w\nIt needs Node.js 20 or later on PATH and, the first time, the npm registry "+
			"or a mirror in PLAYWRIGHT_GO_NPM_REGISTRY. To fetch it afresh, remove %s", err, options.DriverDirectory)
	}
	d.engine = map[string]playwright.BrowserType{chromium: d.playwright.Chromium, "firefox": d.playwright.Firefox, "webkit": d.playwright.WebKit}[engine]
	if d.executable == "" {
		d.executable, err = installBrowser(d.engine)
	}
	return err
}

func (d *driver) runPlaywright(options *playwright.RunOptions) (err error) {
	if _, err := playwright.NewDriver(options); err != nil { // it fills in the driver's folder
		return err
	}
	node, _ := exec.LookPath(cmp.Or(os.Getenv(nodeSetting), "node")) // empty if there is none
	if err := os.Symlink(cmp.Or(node, filepath.Join(options.DriverDirectory, "node")), d.scratch.path("node")); err != nil {
		return err
	}
	run := func() error {
		os.Setenv(nodeSetting, d.scratch.path(nodeWrapper))
		d.playwright, err = playwright.Run(options)
		return err
	}
	if run() == nil {
		return nil
	}
	os.Setenv(nodeSetting, node)
	if err := playwright.Install(options); err != nil {
		return err
	}
	return run()
}

// installBrowser returns the path of Playwright's own build, which it downloads the first time.
func installBrowser(engine playwright.BrowserType) (string, error) {
	if _, err := os.Stat(engine.ExecutablePath()); err == nil {
		return engine.ExecutablePath(), nil
	}
	err := playwright.Install(&playwright.RunOptions{Browsers: []string{engine.Name()}, NoInstallShell: true, Stdout: os.Stderr})
	switch {
	case err == nil:
		return engine.ExecutablePath(), nil
	case engine.Name() == chromium:
		return "", fmt.Errorf("no Chromium is on PATH, and Playwright's own could not be downloaded (%w)\n"+
			"Install Chromium or Chrome, as with apt-get install chromium, or name one in client.browser.path or DEADZONE_BROWSER", err)
	}
	return "", fmt.Errorf("the Playwright build of %s could not be downloaded (%w)\nInstall it, and name it in client.browser.path", engine.Name(), err)
}
