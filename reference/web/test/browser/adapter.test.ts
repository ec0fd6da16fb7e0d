// The outbox in a real browser, through its adapter page: what Node's stand-ins cannot show.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, type TestContext, test } from "node:test";
import { type BrowserContext, chromium, type Page } from "playwright-core";
import { conflictReply, startApi } from "../api.js";
import { launchOptions } from "./chromium.js";

type Reply = { re?: number; error?: string; pending?: string[]; attention?: string[] } & Record<string, unknown>;
declare const deadzone: Record<string, (request: object) => Promise<Reply>>;

const site = createServer(async ({ url }, response) => {
  response.end(await readFile(url === "/main.js" ? "dist/adapter/main.js" : "dist/adapter/index.html"));
});
await once(site.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
const browser = await chromium.launch(launchOptions());
after(() => browser.close().then(() => site.close()));

const never = 3_600_000;
const call = (page: Page, op: string, request: object = {}) =>
  page.evaluate(({ op, request }) => deadzone[op]?.(request), { op, request }) as Promise<Reply>;
const write = (page: Page, label: string, more: object = {}) =>
  call(page, "write", { write: label, entity: label, type: "shipment.collected", payload: { crates: 14 }, ...more });

async function statusOnce(page: Page, holds: (status: Reply) => unknown): Promise<Reply> {
  for (;;) {
    const status = await call(page, "status");
    if (holds(status)) return status;
  }
}
const drained = (page: Page) => statusOnce(page, ({ pending }) => pending?.length === 0);

async function world(t: TestContext) {
  const api = await startApi();
  const shared = await browser.newContext();
  t.after(() => shared.close().then(api.close));
  const tab = async (start: object = {}, timing: object = {}, context: BrowserContext = shared) => {
    const page = await context.newPage();
    await page.goto(origin);
    const reply = await call(page, "start", {
      seq: 1,
      url: api.url,
      user: "ana",
      token: "ana-1",
      token_url: `${api.url}/token`,
      online: true,
      timing: { retry_min_ms: 20, retry_max_ms: 200, timeout_ms: never, poll_ms: never, lease_ms: never, ...timing },
      ...start,
    });
    assert.deepEqual([reply.re, reply.error], [1, undefined]);
    return page;
  };
  return { api, tab, shared };
}

const endings: Record<string, (page: Page) => Promise<unknown>> = {
  closed: (page) => page.close(),
  async crashed(page) {
    const cdp = await page.context().newCDPSession(page);
    const crashed = page.waitForEvent("crash");
    cdp.send("Page.crash").catch(() => "it never answers");
    return crashed;
  },
};

for (const [how, end] of Object.entries(endings)) {
  test(`one tab sends, and the other takes over at once when it is ${how}`, async (t) => {
    const { api, tab } = await world(t);
    const sender = await tab();
    await write(sender, "a");
    const held = await api.next();
    const other = await tab({ token: "ana-2" });
    await write(other, "b");
    (await api.next()).save();
    await statusOnce(other, ({ pending }) => pending?.join() === "a");

    await end(sender);
    const again = await api.next();
    again.save();
    await drained(other);
    assert.deepEqual([again.key, api.seen.map(({ token }) => token)], [held.key, ["ana-1", "ana-1", "ana-2"]]);
  });
}

test("a frozen sender loses the lock, and when it thaws it undoes nothing", async (t) => {
  const { api, tab } = await world(t);
  const sender = await tab();
  await write(sender, "a");
  const held = await api.next();
  const cdp = await sender.context().newCDPSession(sender);
  await cdp.send("Debugger.enable");
  const paused = new Promise((resolve) => cdp.once("Debugger.paused", resolve));
  const thawed = sender.evaluate("debugger");
  await paused;

  const other = await tab({ token: "ana-2" }, { lease_ms: 200 });
  const again = await api.next();
  assert.deepEqual([again.key, again.token], [held.key, "ana-2"]);
  again.save();
  await drained(other);

  held.answer(422);
  await cdp.send("Debugger.resume");
  await thawed;
  await other.close();
  await write(sender, "b");
  (await api.next()).save();
  assert.deepEqual([(await drained(sender)).attention, api.seen.length], [[], 3]);
});

test("a sender that is awake keeps the lock past the lease", async (t) => {
  const { api, tab } = await world(t);
  const sender = await tab();
  await write(sender, "a");
  await api.next();
  const other = await tab({ token: "ana-2" }, { lease_ms: 2000 });
  await other.evaluate(async () => {
    const { held = [] } = await navigator.locks.query();
    const channel = new BroadcastChannel(held[0]?.name ?? "");
    let questions = 0;
    await new Promise((resolve) => {
      channel.onmessage = ({ data }) => data === "awake?" && ++questions === 5 && resolve(null);
    });
  });
  assert.equal(api.seen.length, 1);
});

test("accepted writes survive a SIGKILL of the browser, with their keys", async (t) => {
  const { api, tab } = await world(t);
  const profile = await mkdtemp(join(tmpdir(), "deadzone-profile-"));
  let context = await chromium.launchPersistentContext(profile, launchOptions());
  t.after(() => context.close().then(() => rm(profile, { recursive: true, maxRetries: 10 })));
  const cdp = await context.browser()?.newBrowserCDPSession();
  const pid = (await cdp?.send("SystemInfo.getProcessInfo"))?.processInfo.find(({ type }) => type === "browser")?.id;
  assert.ok(pid);

  const page = await tab({}, {}, context);
  await write(page, "a");
  const held = await api.next();
  await write(page, "b", { entity: "a" });
  const closed = context.waitForEvent("close");
  process.kill(-pid, "SIGKILL");
  await closed;

  context = await chromium.launchPersistentContext(profile, launchOptions());
  assert.deepEqual((await call(await tab({}, {}, context), "status")).pending, ["a", "b"]);
  assert.equal((await api.next()).key, held.key);
});

test("writes commit with strict durability", async (t) => {
  const { tab } = await world(t);
  const page = await tab({ online: false });
  const durabilities = await page.evaluateHandle(() => {
    const seen = new Set<string>();
    const { add } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.add = function (...args) {
      seen.add(this.transaction.durability);
      return add.apply(this, args);
    };
    return seen;
  });
  await write(page, "a");
  assert.deepEqual(await durabilities.evaluate((seen) => [...seen]), ["strict"]);
});

test("a full disk refuses the write, and keeps the earlier ones", async (t) => {
  const { tab, shared } = await world(t);
  // The browser remembers how much room it last saw, so the quota is set before the store is opened.
  const cdp = await shared.newCDPSession(await shared.newPage());
  await cdp.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 200_000 });
  const page = await tab({ online: false });
  await write(page, "a");
  const payload = { photo: randomBytes(1_000_000).toString("base64") };
  assert.match((await write(page, "b", { payload })).error ?? "", /QuotaExceeded/);
  assert.deepEqual((await call(page, "status")).pending, ["a"]);
});

test("the adapter answers every capability's messages", async (t) => {
  const { api, tab } = await world(t);
  const page = await tab({ online: false, cap_bytes: 45 });
  await write(page, "a", { version: 1 });
  await write(page, "child", { after: ["a"] });
  await write(page, "gone", { delete: true });
  assert.match((await write(page, "over")).error ?? "", /the queue is full/);
  assert.equal((await call(page, "status")).near_cap, true);
  assert.equal((await call(page, "undo", { write: "gone" })).error, undefined);
  assert.deepEqual(await call(page, "clock", { seq: 9, clock_offset_ms: 1 }), { re: 9 });

  await call(page, "network", { online: true });
  (await api.next()).answer(401);
  const refresh = await api.next();
  assert.deepEqual([refresh.path, refresh.json], ["/token", { user: "ana" }]);
  refresh.answer(200, { token: "ana-2" });
  (await api.next()).answer(302, "", { Location: "/portal" });
  const attempt = await api.next();
  assert.deepEqual([attempt.path, attempt.token, attempt.json.entityVersion], ["/v1/mutations", "ana-2", 1]);
  assert.match((await call(page, "undo", { write: "a" })).error ?? "", /has left/);
  attempt.answer(409, conflictReply);
  assert.deepEqual(await statusOnce(page, ({ attention }) => attention?.length), {
    re: undefined,
    pending: ["child"],
    attention: ["a"],
    conflicts: [{ write: "a", field: "crates", mine: 14, theirs: 12 }],
    near_cap: false,
  });

  await call(page, "signin", { user: "ben", token: "ben-1" });
  await write(page, "b", { delete: true });
  const bens = await api.next();
  assert.deepEqual([bens.token, JSON.parse(bens.body).type], ["ben-1", "shipment.collected.deleted"]);
});
