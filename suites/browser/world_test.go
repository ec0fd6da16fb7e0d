//go:build browser

package browser_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
)

const patience, glance = time.Minute, 10 * time.Millisecond

// folder holds a page that runs script, and further files by name and text.
func folder(t *testing.T, script string, files ...string) string {
	testenv.Program(t, "chromium")
	dir := t.TempDir()
	files = append(files, "index.html", `<!doctype html><h1>A page</h1><script type="module">`+script+`</script>`)
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return dir
}

// world drives a page as one scenario of the engine would.
type world struct {
	*testing.T
	client suites.Client
	place  suites.Place

	mu      sync.Mutex
	console strings.Builder
}

func newWorld(t *testing.T, page string, settings config.Browser) *world {
	testenv.Program(t, "chromium")
	testenv.Program(t, "node")
	t.Parallel()
	settings.Artifacts = t.TempDir()
	target, err := withPage(config.Client{Page: page, Browser: settings})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, target.Client.(io.Closer).Close()) })
	return (&world{T: t, client: target.Client}).another()
}

// another is a second scenario with the same client.
func (w *world) another() *world {
	other := &world{T: w.T, client: w.client}
	other.place = suites.Place{Scenario: "a/scenario", Dir: w.TempDir(), Log: other}
	return other
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.console.Write(line)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.console.String()
}

func (w *world) awaitLog(text string) {
	w.Helper()
	require.EventuallyWithT(w, func(t *assert.CollectT) { assert.Contains(t, w.logged(), text) }, patience, glance)
}

func (w *world) open() suites.ClientInstance {
	w.Helper()
	tab, err := w.client.Launch(w.Context(), w.place)
	require.NoError(w, err)
	return tab
}

func start(online bool) adapter.Request {
	return adapter.Request{Seq: 1, Op: adapter.OpStart, Online: &online}
}

func (w *world) launch() suites.ClientInstance {
	w.Helper()
	tab := w.open()
	w.call(tab, start(true))
	return tab
}

func (w *world) call(tab suites.ClientInstance, req adapter.Request) adapter.Reply {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	reply, err := tab.Call(ctx, req)
	require.NoError(w, err, w.logged())
	return reply
}

func (w *world) pending(tab suites.ClientInstance) []string {
	w.Helper()
	return w.call(tab, adapter.Request{Op: adapter.OpStatus}).Pending
}
