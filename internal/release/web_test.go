//go:build browser

package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
)

// newApp is a shell in a copy of testdata/app, which has what the manual's blocks leave to their reader.
func newApp(t *testing.T) *shell {
	testenv.Program(t, "chromium")
	s := newShell(t)
	require.NoError(t, os.CopyFS(s.dir, os.DirFS("testdata/app")))
	return s
}

func (s *shell) npm(dir string, args ...string) {
	run(s.T, dir, nil, append([]string{testenv.Program(s, "npm"), "--prefer-offline", "--no-audit", "--no-fund"}, args...)...)
}

// playwright runs one test, which begins on a page of the app.
func (s *shell) playwright(page, test string) {
	site := httptest.NewServer(http.FileServer(http.Dir(s.dir)))
	defer site.Close()
	save(s.T, s.dir, "block.test.js", fmt.Sprintf(`import { expect, test } from "@playwright/test";
		test.beforeEach(({ page }) => page.goto(%q));
		%s`, page, test))
	env := []string{"APP=" + site.URL, "CHROMIUM=" + testenv.Program(s, "chromium")}
	assert.Contains(s, run(s.T, s.dir, env, "node_modules/.bin/playwright", "test"), "1 passed")
}

func TestHTMLBlocksAreAdaptersInChromium(t *testing.T) {
	eachBlock(t, "html", func(t *testing.T, block string) {
		app := newApp(t)
		save(t, app.dir, "index.html", block)
		assert.Contains(t, run(t, app.dir, nil, testenv.Deadzone(t), "run", "lost-ack", "reject-then-accept", "--page", "."), "2 passed, 0 failed")
	})
}

func TestJavaScriptBlocksDriveTheFakeInChromium(t *testing.T) {
	eachBlock(t, "js", func(t *testing.T, block string) {
		app := newApp(t)
		app.npm(app.dir, "ci")
		app.start("deadzone fake --cors")
		require.Contains(t, block, "127.0.0.1:8481")
		app.playwright(app.onItsPorts("/order.html?api=http://127.0.0.1:8480"), app.onItsPorts(block))
	})
}

// The outbox is packed and installed as the manual says, so its exports and types are tested too.
func TestTypeScriptBlocksUseThePackedOutboxInChromium(t *testing.T) {
	eachBlock(t, "ts", func(t *testing.T, block string) {
		app := newApp(t)
		web, err := filepath.Abs(filepath.Join(root, "reference/web"))
		require.NoError(t, err)
		testenv.Program(t, "npm")
		run(t, root, nil, "make", "web")
		app.npm(web, "pack", "--pack-destination", app.dir)
		app.npm(app.dir, "install", "./deadzone-outbox-0.1.0.tgz")

		app.start("deadzone serve")
		app.start(app.onItsPorts("deadzone fake --cors --upstream http://127.0.0.1:8080"))
		const api = "https://api.example.com"
		require.Contains(t, block, api)
		save(t, app.dir, "outbox.ts", `import type { SentWrite, UnsentWrite } from "deadzone-outbox";
			const token = "test-ana";
			function draw(unsent: UnsentWrite[], sent: SentWrite[]) {
				document.querySelector("output")!.value = unsent.length + " unsent, " + sent.length + " sent";
			}
		`+strings.ReplaceAll(block, api, app.onItsPorts("http://127.0.0.1:8480")))
		tools := filepath.Join(web, "node_modules/.bin")
		run(t, app.dir, nil, filepath.Join(tools, "tsc"), "outbox.ts", "--strict", "--noEmit", "--module", "nodenext")
		run(t, app.dir, nil, filepath.Join(tools, "esbuild"), "outbox.ts", "--bundle", "--format=esm", "--outfile=outbox.js")
		app.playwright("/outbox.html", `test("it is sent", ({ page }) => expect(page.getByText("0 unsent, 1 sent")).toBeVisible());`)
	})
}
