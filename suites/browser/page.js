// The driver's hand inside a page or a worker. In a page it runs before any script of the page's own.

globalThis.deadzoneDriver ??= (() => {
  const { setTimeout, clearTimeout } = globalThis;
  const settings = {};
  let skippedMs = 0;
  let started = false;

  // Playwright's own clock would replace every timer too, and does not reach workers.
  const trueNow = Date.now;
  const now = () => trueNow() + settings.clockOffsetMs + skippedMs;
  Date.now = now;
  globalThis.Date = new Proxy(Date, {
    construct: (date, args, target) => Reflect.construct(date, args.length > 0 ? args : [now()], target),
    apply: () => new Date().toString(),
  });
  Date.prototype.constructor = Date;

  /** Makes long timers fire early, with both clocks moved on to when they were due. */
  function skipWaits() {
    const { setInterval } = globalThis;
    const { debug } = console;
    const elapsed = performance.now.bind(performance);
    skippedMs = settings.skippedBeforeMs;
    performance.now = () => elapsed() + skippedMs;
    const skipping =
      (schedule) =>
      (handler, ms, ...args) => {
        if (!(ms > settings.skippedWaitMs && ms <= settings.skipUpToMs && typeof handler === "function")) {
          return schedule(handler, ms, ...args);
        }
        let due = performance.now() + Number(ms);
        return schedule(() => {
          const byMs = Math.max(0, Math.ceil(due - performance.now()));
          skippedMs += byMs;
          debug(`${settings.skippedMark}${byMs} of ${skippedMs} at ${trueNow()}`);
          due = performance.now() + Number(ms);
          handler(...args);
        }, settings.skippedWaitMs);
      };
    globalThis.setTimeout = skipping(setTimeout);
    globalThis.setInterval = skipping(setInterval);
    AbortSignal.timeout = (ms) => {
      const controller = new AbortController();
      globalThis.setTimeout(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), ms);
      return controller.signal;
    };
  }

  // Left to the browser, a page would read as offline while it is on a machine that has only loopback,
  // and as online while it loads for an offline launch.
  let heardOffline;
  let onlyLoopback;
  function ownOnlineSignal() {
    onlyLoopback = !navigator.onLine;
    heardOffline = settings.offline;
    Object.defineProperty(Navigator.prototype, "onLine", { get: () => !heardOffline });
    for (const type of ["online", "offline"]) {
      addEventListener(type, (event) => event.isTrusted && event.stopImmediatePropagation(), { capture: true });
    }
  }

  /** A sync that can never fire must not be taken for a queue that does not drain. */
  async function requireNetworkForSync() {
    for (const registration of (await navigator.serviceWorker?.getRegistrations()) ?? []) {
      if ((await registration.sync?.getTags())?.length > 0) {
        throw new Error("Background Sync waits for a network, and this machine has no interface but loopback");
      }
    }
  }

  let openTransactions = 0;
  function countTransactions() {
    const { transaction } = IDBDatabase.prototype;
    IDBDatabase.prototype.transaction = function (...args) {
      const opened = transaction.apply(this, args);
      openTransactions++;
      for (const type of ["complete", "abort"]) opened.addEventListener(type, () => openTransactions--);
      return opened;
    };
  }

  return {
    configure(changes) {
      const first = Object.keys(settings).length === 0;
      Object.assign(settings, changes);
      if (!first) return;
      if (settings.skipUpToMs > 0) skipWaits();
      if (globalThis.window) ownOnlineSignal();
      if (settings.mayFreeze) countTransactions();
    },

    setOffline(offline) {
      if (offline === heardOffline) return;
      heardOffline = offline;
      dispatchEvent(new Event(offline ? "offline" : "online"));
    },

    /** Stops between transactions, since a pause inside one would lock every other tab out of the store. */
    async freeze() {
      let overdue = false;
      const timer = setTimeout(() => {
        overdue = true;
      }, 5000);
      do await new Promise((resolve) => setTimeout(resolve, 1));
      while (openTransactions > 0 && !overdue);
      clearTimeout(timer);
      // biome-ignore lint/suspicious/noDebugger: this is the freeze
      debugger;
    },

    /** An exception is the page's way to refuse. Returning nothing is an empty reply. */
    async call(text) {
      const request = JSON.parse(text);
      // A queue that nobody has started again must not be taken for one that does not drain.
      started ||= request.op === "start";
      if (!started) throw new Error("the page reloaded itself after start; turn off whatever reloads it");
      if (typeof window.deadzone?.[request.op] !== "function") {
        throw new Error(`window.deadzone.${request.op} is not a function`);
      }
      if (onlyLoopback && request.op === "status") await requireNetworkForSync();
      let reply;
      try {
        reply = await window.deadzone[request.op](request);
      } catch (thrown) {
        console.error(`window.deadzone.${request.op} threw ${thrown?.stack ?? thrown}`);
        reply = { error: thrown || "it threw" };
      }
      // Only status has something to say. Any other may end in a call whose value is of no interest.
      if (request.op !== "status" && (typeof reply !== "object" || Array.isArray(reply))) reply = {};
      if (typeof (reply ?? {}) !== "object" || Array.isArray(reply))
        throw new Error("window.deadzone.status must return an object");
      const { error, name, can, pending, attention, conflicts, near_cap } = reply ?? {};
      const told = { start: { name, can }, status: { pending, attention, conflicts, near_cap } }[request.op];
      const refusal = error ? String(error.message || error) : undefined;
      return JSON.stringify({ ...told, error: refusal }, (_, value) => (value instanceof Set ? [...value] : value));
    },
  };
})();
