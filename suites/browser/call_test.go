//go:build browser

package browser_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
)

func TestAMinimalPageIsEnough(t *testing.T) {
	w := newWorld(t, folder(t, `
		const writes = {
			"n\\o'th\"ing"() {}, count: () => 3, element: () => document.body,
			refusal: () => ({ error: "full" }), exception() { throw new Error("no room") }, bare() { throw null },
			missing() { delete deadzone.write }, wrong() { deadzone.status = () => ({ pending: "a" }) },
		};
		setTimeout(() => {
			window.deadzone = { start() {}, write: async ({ write }) => writes[write](), status: () => ({ pending: new Set(["a"]) }) };
		}, 300);`), config.Browser{})
	tab := w.open()
	assert.Equal(t, adapter.Reply{Re: 1, Can: []string{"clock", "network"}}, w.call(tab, start(true)))
	assert.Equal(t, []string{"a"}, w.pending(tab))
	write := func(label string) adapter.Request { return adapter.Request{Seq: 7, Op: adapter.OpWrite, Write: label} }
	for label, refusal := range map[string]string{`n\o'th"ing`: "", "count": "", "element": "", "refusal": "full", "exception": "no room", "bare": "it threw"} {
		assert.Equal(t, adapter.Reply{Re: 7, Error: refusal}, w.call(tab, write(label)), label)
	}
	w.awaitLog("window.deadzone.write threw Error: no room")

	w.call(tab, write("wrong"))
	_, err := tab.Call(t.Context(), adapter.Request{Op: adapter.OpStatus})
	assert.ErrorContains(t, err, "a JSON string where []string is expected")
	w.call(tab, write("missing"))
	_, err = tab.Call(t.Context(), write("nothing"))
	assert.ErrorContains(t, err, "window.deadzone.write is not a function")
}

func TestABrokenPageIsExplained(t *testing.T) {
	var script string
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if script == "" || r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `<!doctype html><script type="module">%s</script>`, script)
	}))
	t.Cleanup(site.Close)
	first := newWorld(t, site.URL, config.Browser{})
	for _, broken := range []struct {
		script, logs, want string
		hangs              bool
	}{
		{script: "", logs: "404", want: "did not load: its server answered 404"},
		{script: `throw new Error("no such export")`, logs: "uncaught: Error: no such export", want: "threw an exception, and did not set window.deadzone"},
		{script: `import "./gone.js"`, logs: "/gone.js", want: "if it is only slow, set client.timing.start_ms", hangs: true},
		{script: `window.deadzone = { start: () => new Promise(() => console.log("stuck")) }`, logs: "stuck", want: "window.deadzone.start never settled", hangs: true},
		{script: `window.deadzone = { start() { console.warn("looping"); for (;;); } }`, logs: "warning: looping", want: "or the page hangs", hangs: true},
	} {
		script = broken.script
		w := first.another()
		tab := w.open()
		ctx, giveUp := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			_, err := tab.Call(ctx, start(true))
			failed <- err
		}()
		if w.awaitLog(broken.logs); broken.hangs {
			giveUp()
		}
		assert.ErrorContains(t, <-failed, broken.want)
		giveUp()
		tab.Kill()
		assert.Error(t, tab.Err())
	}
}

func TestOfflineModeReachesAPageThatListsNoCapability(t *testing.T) {
	w := newWorld(t, folder(t, `
		const heard = ["loaded " + navigator.onLine];
		ononline = onoffline = ({ type }) => heard.push(type + " " + navigator.onLine);
		window.deadzone = {
			start: () => import("./late.js"),
			status: async () => ({ pending: [...heard, await fetch("late.js", { cache: "no-store" }).then(() => "fetches", () => "fails")] }),
		};`, "late.js", ""), config.Browser{})
	tab := w.open()
	require.Empty(t, w.call(tab, start(false)).Error)
	assert.Equal(t, []string{"loaded false", "fails"}, w.pending(tab))
	w.call(tab, adapter.Request{Op: adapter.OpNetwork, Online: new(true)})
	assert.Equal(t, []string{"loaded false", "online true", "fetches"}, w.pending(tab))

	neighbour := w.another()
	undisturbed := neighbour.launch()
	w.call(tab, adapter.Request{Op: adapter.OpNetwork, Online: new(false)})
	assert.Equal(t, []string{"loaded false", "online true", "offline false", "fails"}, w.pending(tab))
	assert.Equal(t, []string{"loaded true", "fetches"}, neighbour.pending(undisturbed))
}

func TestTheClockJumpsInThePageAndItsWorkers(t *testing.T) {
	w := newWorld(t, folder(t, `
		const worker = new Worker("worker.js");
		const days = (time) => String(Math.round((time - performance.timeOrigin) / 864e5) + 0);
		const atLoad = Date.now();
		window.deadzone = {
			start() {},
			async status() {
				worker.postMessage(null);
				const { data } = await new Promise((resolve) => (worker.onmessage = resolve));
				return { pending: [atLoad, Date.now(), new Date(), new (class extends Date {})(), data, new Date(performance.timeOrigin)].map(days) };
			},
		};`, "worker.js", "onmessage = () => postMessage(Date.now())"), config.Browser{})
	day := (24 * time.Hour).Milliseconds()
	tab, launch := w.open(), start(true)
	launch.ClockOffsetMS = new(2 * day)
	w.call(tab, launch)
	reads := func(want ...string) {
		assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Equal(t, want, w.pending(tab)) }, patience, glance)
	}
	reads("2", "2", "2", "2", "2", "0")
	w.call(tab, adapter.Request{Op: adapter.OpClock, ClockOffsetMS: new(-day)})
	reads("2", "-1", "-1", "-1", "-1", "0")
}

func TestLongWaitsAreSkippedUpToTheSetting(t *testing.T) {
	w := newWorld(t, folder(t, `
		const minutes = (ms) => String(Math.round(ms / 6e4 / 10) * 10);
		window.deadzone = {
			start() {},
			async status() {
				const [date, elapsed, pending] = [Date.now(), performance.now(), []];
				setTimeout(() => pending.push("too long to skip"), 36e5 + 1);
				const deadline = AbortSignal.timeout(6e5);
				await new Promise((resolve) => setTimeout(resolve, 36e5));
				return { pending: [...pending, minutes(Date.now() - date), minutes(performance.now() - elapsed), deadline.reason.name] };
			},
		};`), config.Browser{SkipWaitsMS: int(time.Hour.Milliseconds())})
	assert.Equal(t, []string{"60", "60", "TimeoutError"}, w.pending(w.launch()))
}

func TestBackgroundSyncWaitsForTheNetworkAndThenHasThreeTries(t *testing.T) {
	w := newWorld(t, folder(t, `
		await navigator.serviceWorker.register("sw.js");
		const { sync } = await navigator.serviceWorker.ready;
		window.deadzone = { start() {}, write: () => sync.register("drain"), status: async () => ({ pending: await sync.getTags() }) };`,
		"sw.js", `let tries = 0;
		onsync = (event) => {
			console.log("try " + ++tries + ", online " + navigator.onLine + ", last " + event.lastChance);
			event.waitUntil(Promise.reject());
		};`), config.Browser{})
	tab := w.open()
	w.call(tab, start(false))
	w.call(tab, adapter.Request{Op: adapter.OpWrite})
	assert.Equal(t, []string{"drain"}, w.pending(tab))
	w.call(tab, adapter.Request{Op: adapter.OpNetwork, Online: new(true)})
	w.awaitLog("try 3, online true, last true")
	assert.NotContains(t, w.logged(), "online false")
}

func TestOnlyListedHostsAreReached(t *testing.T) {
	var urls []any
	for _, address := range []string{"127.0.0.2:0", "127.0.0.3:0"} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Skipf("loopback has only one address here: %v", err)
		}
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
		server.Start()
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	w := newWorld(t, folder(t, fmt.Sprintf(`
		const tried = (url) => fetch(url, { mode: "no-cors" }).then(() => "reached", () => "blocked");
		window.deadzone = { start() {}, status: async () => ({ pending: [await tried(%q), await tried(%q)] }) };`, urls...)),
		config.Browser{Hosts: []string{"127.0.0.2"}})
	assert.Equal(t, []string{"reached", "blocked"}, w.pending(w.launch()))
}

func TestARelaunchDoesNotTurnBackSkippedWaits(t *testing.T) {
	w := newWorld(t, folder(t, `
		window.deadzone = {
			start() {},
			write: () => new Promise((resolve) => setTimeout(resolve, 36e5)).then(() => console.log("waited")),
			status: () => ({ pending: [String(Math.round((Date.now() - performance.timeOrigin) / 36e5) + 0)] }),
		};`), config.Browser{SkipWaitsMS: int(time.Hour.Milliseconds())})
	tab := w.launch()
	w.call(tab, adapter.Request{Op: adapter.OpWrite})
	w.awaitLog("waited")
	tab.Kill()
	assert.Equal(t, []string{"1"}, w.pending(w.launch()))
	assert.NotContains(t, w.logged(), "skipped")
}

func TestAPageThatReloadsItselfIsNotJudged(t *testing.T) {
	w := newWorld(t, folder(t, `
		window.deadzone = { start() {}, write() { setTimeout(() => location.reload(), 500) }, status: () => ({ pending: ["a"] }) };
		console.log(performance.getEntriesByType("navigation")[0].type);`), config.Browser{})
	tab := w.launch()
	w.call(tab, adapter.Request{Op: adapter.OpWrite})
	w.awaitLog("reload")
	_, err := tab.Call(t.Context(), adapter.Request{Op: adapter.OpStatus})
	assert.ErrorContains(t, err, "the page reloaded itself")
}

func TestAPageThatDoesNotLoadKeepsItsPassword(t *testing.T) {
	testenv.Program(t, "chromium")
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(site.Close)
	w := newWorld(t, "http://ana:open-sesame@"+site.Listener.Addr().String(), config.Browser{})
	_, err := w.open().Call(t.Context(), start(true))
	require.ErrorContains(t, err, "did not load")
	assert.NotContains(t, err.Error()+w.logged(), "open-sesame")
}
