//go:build browser

package browser_test

import (
	"archive/zip"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
)

// storing keeps each write in IndexedDB, and in a cookie that lasts only as long as the browser.
// The write "busy" starts transactions without end.
const storing = `
	const opening = indexedDB.open("store");
	opening.onupgradeneeded = () => opening.result.createObjectStore("writes");
	await new Promise((resolve) => (opening.onsuccess = resolve));
	const transact = (work) => new Promise((resolve) => {
		const transaction = opening.result.transaction("writes", "readwrite", { durability: "strict" });
		const request = work(transaction.objectStore("writes"));
		transaction.oncomplete = () => resolve(request.result);
	});
	const slowly = (store, left) => Object.assign(store.count(), { onsuccess: () => left && slowly(store, left - 1) });
	onpagehide = () => (document.cookie = "told=pagehide");
	window.deadzone = {
		start() {},
		async write({ write }) {
			if (write === "busy") setInterval(() => (window.busy ??= transact((store) => slowly(store, 100)).then(() => delete window.busy)), 10);
			document.cookie = "session=" + write;
			await transact((store) => store.put(true, write));
		},
		status: async () => ({ pending: await transact((store) => store.getAllKeys()), attention: document.cookie.split("; ").filter(Boolean) }),
	};`

func TestTheThreeEndingsDiffer(t *testing.T) {
	w := newWorld(t, folder(t, storing), config.Browser{})
	w.place.Disturbed = true
	tab := w.launch()
	after := func(label string, end func()) adapter.Status {
		w.call(tab, adapter.Request{Op: adapter.OpWrite, Write: label})
		require.NoError(t, tab.Err())
		end()
		require.Error(t, tab.Err())
		tab = w.launch()
		return w.call(tab, adapter.Request{Op: adapter.OpStatus}).Status
	}
	assert.Equal(t, adapter.Status{Pending: []string{"a"}, Attention: []string{"session=a"}}, after("a", tab.(suites.Tab).CrashTab))
	assert.Equal(t, adapter.Status{Pending: []string{"a", "b"}, Attention: []string{"session=b", "told=pagehide"}}, after("b", tab.(suites.Tab).CloseTab))
	assert.Equal(t, adapter.Status{Pending: []string{"a", "b", "c"}, Attention: []string{}}, after("c", tab.Kill))
}

func TestScenariosThatShareABrowserShareNoStorage(t *testing.T) {
	w := newWorld(t, folder(t, storing), config.Browser{})
	other := w.another()
	tab, others := w.launch(), other.launch()
	w.call(tab, adapter.Request{Op: adapter.OpWrite, Write: "a"})
	assert.Empty(t, other.pending(others))
	others.Kill()
	assert.Equal(t, []string{"a"}, w.pending(tab))
}

func TestOneTabOfTwoIsFrozenAndKilledAlone(t *testing.T) {
	w := newWorld(t, folder(t, storing+`
		const mine = (localStorage.latest = crypto.randomUUID());
		setInterval(() => localStorage.latest === mine || console.log("the other tab runs"), 20);`), config.Browser{})
	w.place.Disturbed = true
	first := w.launch()
	w.call(first, adapter.Request{Op: adapter.OpWrite, Write: "busy"})
	first.Freeze()
	second := w.launch()
	assert.Equal(t, []string{"busy"}, w.pending(second), "the frozen tab leaves the store free")
	assert.NotContains(t, w.logged(), "the other tab runs")
	first.Thaw()
	w.awaitLog("the other tab runs")

	first.Freeze()
	first.Kill()
	assert.ErrorContains(t, first.Err(), "crashed")
	assert.Equal(t, []string{"busy"}, w.pending(second))
}

func TestArtifactsCoverEveryLaunch(t *testing.T) {
	shared := newWorld(t, folder(t, storing), config.Browser{})
	own := shared.another()
	own.place.Disturbed = true
	own.launch().Kill()
	for w, launches := range map[*world]int{shared: 1, own: 2} {
		w.pending(w.launch())
		paths, err := w.client.(suites.Witness).SaveArtifacts(w.place)
		require.NoError(t, err)
		require.Len(t, paths, 2)
		assert.Equal(t, "a%2Fscenario.png", filepath.Base(paths[0]))

		screenshot, err := os.Open(paths[0])
		require.NoError(t, err)
		defer screenshot.Close()
		_, err = png.Decode(screenshot)
		require.NoError(t, err)

		archive, err := zip.OpenReader(paths[1])
		require.NoError(t, err)
		defer archive.Close()
		traces, err := fs.Glob(archive, "*.trace")
		require.NoError(t, err)
		require.Len(t, traces, launches)
		for _, name := range traces {
			text, err := fs.ReadFile(archive, name)
			require.NoError(t, err)
			assert.Contains(t, string(text), "A page", "%s holds a snapshot", name)
		}
	}
}
