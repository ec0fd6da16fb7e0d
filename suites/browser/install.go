package browser

import (
	"cmp"
	"fmt"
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
		return path, nil
	}
	for _, name := range chromiumNames {
		if path, err := exec.LookPath(name); err == nil && settings.Engine == chromium {
			return path, nil
		}
	}
	return "", nil
}

// runPlaywright starts Playwright's driver, which it fetches from npm the first time.
func runPlaywright() (*playwright.Playwright, error) {
	// Without this, Playwright downloads a Node.js of its own.
	const nodeSetting = "PLAYWRIGHT_NODEJS_PATH"
	if node, err := exec.LookPath("node"); err == nil {
		os.Setenv(nodeSetting, cmp.Or(os.Getenv(nodeSetting), node))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	cache = filepath.Join(cache, "ms-playwright-go")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	// Another run must not start a driver that this one is still unpacking.
	installing := flock.New(filepath.Join(cache, "deadzone.lock"))
	if err := installing.Lock(); err != nil {
		return nil, err
	}
	defer installing.Close()

	options := &playwright.RunOptions{SkipInstallBrowsers: true}
	pw, err := playwright.Run(options)
	if err != nil {
		if err = playwright.Install(options); err == nil {
			pw, err = playwright.Run(options)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the Playwright driver is not available: %w\nIt needs Node.js 20 or later on PATH and, the first time, the npm registry "+
			"or a mirror in PLAYWRIGHT_GO_NPM_REGISTRY. To fetch it afresh, remove %s", err, options.DriverDirectory)
	}
	return pw, nil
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
