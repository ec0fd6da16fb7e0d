// Drives the dashboard and the demo's switches as a person would, against `deadzone demo`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, type TestContext, test } from "node:test";
import { chromium, type Locator } from "playwright-core";
import { launchOptions } from "./chromium.js";

const browser = await chromium.launch(launchOptions());
after(() => browser.close());

const press = (within: Pick<Locator, "getByRole">, name: string) => within.getByRole("button", { name }).click();
const sees = (within: Pick<Locator, "getByText">, text: string | RegExp) => within.getByText(text).first().waitFor();
const saved = /Saved \d.* by you/;

async function demo(t: TestContext) {
  const child = spawn("dist/test/deadzone", ["demo", "--web", "dist"], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
  const crashes: unknown[] = [];
  context.on("weberror", (error) => crashes.push(error.error()));
  context.on("dialog", (dialog) => crashes.push(dialog.message()));
  t.after(async () => {
    await context.close();
    child.kill();
    assert.deepEqual([await exited, crashes], [[0, null], []]);
  });
  const [panelUrl = "", dashboardUrl = ""] = String(await once(child.stdout, "data")).match(/http\S+/g) ?? [];

  const page = await context.newPage();
  await page.goto(panelUrl);
  const phone = page.frameLocator("iframe");
  const connection = phone.getByRole("status", { name: "Connection" });
  await sees(phone, "Ready to work offline");
  await sees(connection, "Online");
  const bakery = phone.getByRole("listitem", { name: "Northside Bakery" });

  return {
    page,
    phone,
    dashboardUrl,
    bakery,
    market: phone.getByRole("listitem", { name: "Canal Street Market" }),
    timeline: page.getByRole("log"),
    async flip(name: string) {
      await Promise.all([page.waitForResponse(/switches/), press(page, name)]);
    },
    async go(state: "Online" | "Offline") {
      await page.getByRole("button", { name: "Offline", exact: true }).click();
      await sees(connection, state);
    },
    async collect(crates: number) {
      await bakery.getByRole("spinbutton").fill(String(crates));
      await bakery.locator("[type=submit]").click();
    },
    /** What the server has applied for the driver. */
    async effects(): Promise<unknown[]> {
      const writes: { type: string; payload: { crates?: number } }[] = await (
        await fetch(`${dashboardUrl}v1/mutations`)
      ).json();
      return writes.map(({ type, payload }) => payload.crates ?? type);
    },
  };
}

test("a write made offline is pending, survives a reload offline, and then gets its timestamp", async (t) => {
  const { page, phone, bakery, go, collect, effects } = await demo(t);
  await go("Offline");
  await collect(14);
  await sees(bakery, "Sending…");
  assert.equal(await bakery.getByRole("status").locator("svg.clock").count(), 1);

  await Promise.all([page.waitForEvent("framenavigated"), press(page, "Reload the page")]);
  await sees(phone.getByRole("status", { name: "Connection" }), "Offline");
  await sees(bakery, "14 crates collected");
  await sees(bakery, "Sending…");

  await go("Online");
  await sees(bakery, saved);
  assert.deepEqual(await effects(), [14]);
});

test("the screen does not change until the write is stored", async (t) => {
  const { bakery, collect } = await demo(t);
  const store = await bakery.evaluateHandle(async () => {
    const opening = indexedDB.open("outbox");
    await new Promise((resolve) => opening.addEventListener("success", resolve));
    const writes = opening.result.transaction("writes", "readwrite").objectStore("writes");
    const store = { busy: true };
    const keepBusy = () => store.busy && writes.count().addEventListener("success", keepBusy);
    keepBusy();
    return store;
  });
  await collect(14);
  await bakery.evaluate(() => new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted))));
  assert.match((await bakery.textContent()) ?? "", /12 crates expected.*by the office/);
  await store.evaluate((store) => Object.assign(store, { busy: false }));
  await sees(bakery, "14 crates collected");
});

test("an expired token and a lost ack each end in one effect", async (t) => {
  const { bakery, timeline, flip, collect, effects } = await demo(t);
  await flip("Expire the token");
  await collect(13);
  await sees(timeline, "401 unauthorized");
  await sees(bakery, saved);

  await flip("Lose the next ack");
  await collect(14);
  await sees(timeline, "drop-reply");
  await sees(timeline, "replayed, not applied again");
  await sees(bakery, saved);
  assert.deepEqual(await effects(), [13, 14]);
});

test("a 422 needs attention, blocks nothing else, and can be retried, replaced or discarded", async (t) => {
  const { bakery, market, flip, collect, effects } = await demo(t);
  const reject = async (crates: number) => {
    await flip("Answer 422");
    await collect(crates);
    await sees(bakery, `“${crates} crates collected” was not saved`);
    await sees(bakery, "Needs attention");
  };
  await reject(13);
  await press(market, "Collected");
  await sees(market, saved);
  await press(bakery, "Try again");
  await sees(bakery, saved);

  await reject(140);
  await collect(14);
  await sees(bakery, saved);

  await reject(15);
  await press(bakery, "Discard");
  await sees(bakery, saved);
  await sees(bakery, "14 crates collected");
  assert.deepEqual(await effects(), [8, 13, 14]);
});

test("a delete is struck through, with undo, until the server confirms it", async (t) => {
  const { bakery, market, go, effects } = await demo(t);
  await go("Offline");
  for (const card of [bakery, market]) {
    await press(card, "Remove");
    await card.getByRole("deletion").waitFor();
  }
  await press(bakery, "Undo");
  await bakery.getByRole("deletion").waitFor({ state: "detached" });
  await go("Online");
  await market.waitFor({ state: "detached" });
  assert.deepEqual([await effects(), await bakery.count()], [["shipment.deleted"], 1]);
});

test("undo still works when the delete has left, and its ack has not come", async (t) => {
  const { page, bakery, effects } = await demo(t);
  const context = page.context();
  await context.route("**/v1/mutations", (route) => route.fetch().then(() => route.abort()));
  await Promise.all([context.waitForEvent("requestfailed"), press(bakery, "Remove")]);
  await press(bakery, "Undo");
  await bakery.getByRole("spinbutton").waitFor();
  await context.unrouteAll({ behavior: "wait" });
  await sees(bakery, saved);
  assert.deepEqual(await effects(), ["shipment.deleted", "shipment.restored"]);
});

test("a conflict shows both values; the server's stands until one tap promotes the other", async (t) => {
  const { bakery, flip, go, collect, effects } = await demo(t);
  const contradict = async (mine: number, theirs: number) => {
    await go("Offline");
    await collect(mine);
    await flip("Recount the bakery");
    await go("Online");
    const [server, yours] = [bakery.getByLabel("On the server"), bakery.getByLabel("Yours")];
    await sees(server, new RegExp(`${theirs} crates by the office, \\d`));
    await sees(yours, new RegExp(`${mine} crates by you, \\d`));
    await sees(bakery, `${theirs} crates expected`);
    assert.equal((await server.boundingBox())?.y, (await yours.boundingBox())?.y);
  };
  await contradict(13, 9);
  await press(bakery, "Keep this");
  await sees(bakery, /Saved .* by the office/);

  await contradict(14, 8);
  await press(bakery, "Use mine");
  await sees(bakery, saved);
  await sees(bakery, "14 crates collected");
  assert.deepEqual(await effects(), [14]);
});

test("a delete that conflicts never leaves the list", async (t) => {
  const { bakery, flip, go } = await demo(t);
  await go("Offline");
  await press(bakery, "Remove");
  const card = await bakery.elementHandle();
  await flip("Add a note");
  await go("Online");
  await sees(bakery.getByLabel("Yours"), "Removed");
  assert.ok(await card?.evaluate((element) => element.isConnected));
  await press(bakery, "Use mine");
  await bakery.waitFor({ state: "detached" });
});

test("offline edits merge with the office's, warn at 80% of the ceiling and are refused at it", async (t) => {
  const { page, phone, bakery, flip, go, collect, effects } = await demo(t);
  await Promise.all([page.waitForEvent("framenavigated"), press(page, "Room for five writes")]);
  await go("Offline");
  await flip("Add a note");
  const alert = phone.getByRole("alert");
  for (const [i, warning] of [/^$/, /^$/, /^$/, /80% full/, /100% full/].entries()) {
    await collect(20 + i);
    await sees(phone, `${i + 1} unsent`);
    assert.match((await alert.textContent()) ?? "", warning);
  }
  await collect(25);
  await sees(alert, "That was not recorded");
  await sees(bakery, "24 crates collected");

  await go("Online");
  await sees(bakery, saved);
  await sees(bakery, "Fragile");
  assert.doesNotMatch((await alert.textContent()) ?? "", /% full/);
  assert.deepEqual(await effects(), [20, 21, 22, 23, 24]);
});

test("a receipt tells saved and notified apart, and stays out of URLs", async (t) => {
  const { page, bakery, flip, collect } = await demo(t);
  const urls: string[] = [];
  page.on("request", (request) => urls.push(request.url()));
  const outcomes = [
    ["", "the depot has been told"],
    ["Refuse it", "the message was refused"],
    ["Never answer it", "the depot did not answer"],
  ] as const;
  for (const [i, [fault, words]] of outcomes.entries()) {
    if (fault) await flip(fault);
    await collect(20 + i);
    await bakery.getByText(`Yes. “${20 + i} crates collected” is on the server`).waitFor({ state: "attached" });
    if (!(await bakery.locator("code").isVisible())) await bakery.getByText("Receipt").click();
    await sees(bakery, words);
    const receipt = await bakery.locator("code").innerText();
    assert.ok(receipt.length >= 16 && !urls.join().includes(receipt));
  }
});

test("the keyboard alone does the job on a small phone, and focus is never dropped", async (t) => {
  const { page: panel, dashboardUrl, go, effects } = await demo(t);
  await go("Offline");
  const page = await panel.context().newPage();
  await page.setViewportSize({ width: 320, height: 568 });
  await page.goto(dashboardUrl);
  const bakery = page.getByRole("listitem", { name: "Northside Bakery" });
  await bakery.waitFor();
  const keys = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const focusIsOn = (target: Locator) => target.and(page.locator(":focus-visible")).waitFor();

  await keys("Tab", "Tab");
  await focusIsOn(page.getByRole("spinbutton", { name: "Crates at Northside Bakery" }));
  await keys("ArrowUp", "Tab", "Space", "Tab", "Enter");
  await sees(bakery, "14 crates collected");
  assert.equal(await bakery.getByRole("status").textContent(), "Northside Bakery: Sending…");

  await keys("Tab", "Enter");
  await focusIsOn(page.getByRole("button", { name: "Undo removing Northside Bakery" }));
  await keys("Enter");
  await focusIsOn(bakery);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

  await go("Online");
  await sees(bakery, saved);
  assert.deepEqual(await effects(), [14]);
});
