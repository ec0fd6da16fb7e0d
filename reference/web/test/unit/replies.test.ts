import "./world.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { retryAfterMs } from "../../src/wire.js";
import type { Attempt } from "../api.js";
import { drained, never, stuck, until, world, write } from "./world.js";

const retried: Record<string, (attempt: Attempt) => void> = {
  "a broken connection": (a) => a.response.destroy(),
  "a cut 201": (a) => a.response.writeHead(201).write('{"rece', () => a.response.destroy()),
  "a cut 422": (a) => a.response.writeHead(422).write('{"ti', () => a.response.destroy()),
  "a 409 that ends early": (a) => a.answer(409, '{"type":"/in-fl'),
  "an empty 200": (a) => a.answer(200, ""),
  "a portal's page": (a) => a.answer(200, "<h1>Sign in to Wi-Fi</h1>"),
  "JSON that is no receipt": (a) => a.answer(200, { ok: true }),
  "another entity's receipt": (a) => a.answer(201, { receipt: "r", entity: "other", version: 1 }),
  "a redirect": (a) => a.answer(307, "", { Location: "/portal" }),
  "an in-flight 409": (a) => a.answer(409, { type: "/problems/in-flight" }),
  "a Retry-After of junk": (a) => a.answer(429, {}, { "Retry-After": "soon" }),
  ...Object.fromEntries([408, 425, 429, 500, 503].map((status) => [`a ${status}`, (a: Attempt) => a.answer(status)])),
};

for (const [name, fault] of Object.entries(retried)) {
  test(`${name} is retried with the same key and body`, async (t) => {
    const { api, outbox } = await world(t);
    const id = await outbox.append(write("s1"));
    const first = await api.next();
    fault(first);
    const second = await api.next();
    assert.deepEqual([first.key, second.key, second.body, second.path], [id, id, first.body, "/v1/mutations"]);
    assert.deepEqual((await outbox.snapshot()).sent, []);
    second.save(7);
    const [sent] = (await drained(outbox)).sent;
    assert.deepEqual([sent?.receipt, sent?.version], [`receipt-${id}`, 7]);
  });
}

for (const status of [400, 403, 404, 409, 413, 422]) {
  test(`a ${status} is final, across a relaunch, and holds up no other entity`, async (t) => {
    const { api, outbox, open } = await world(t);
    await outbox.append(write("s1"));
    (await api.next()).answer(status, { type: "/problems/invalid", detail: "too many crates" });
    assert.equal((await stuck(outbox)).unsent[0]?.lastError, `${status}: too many crates`);
    await outbox.close();

    const relaunched = await open();
    await relaunched.append(write("s2"));
    (await api.next()).save();
    const { unsent } = await until(relaunched, ({ sent }) => sent.length === 1);
    assert.deepEqual([unsent.map((w) => w.status), api.seen.map((a) => a.json.entity)], [["failed"], ["s1", "s2"]]);
  });
}

test("the deadline covers the reply's body", async (t) => {
  const { api, outbox } = await world(t, { timeoutMs: 300 });
  await outbox.append(write("s1"));
  const stalled = await api.next();
  stalled.response.writeHead(201).write('{"receipt":');
  await stalled.closed;
  assert.equal((await api.next()).key, stalled.key);
});

test("Retry-After outlasts an online signal and a relaunch with the clock a day ahead", async (t) => {
  const { api, outbox, open } = await world(t);
  await outbox.append(write("s1"));
  const first = await api.next();
  first.answer(429, {}, { "Retry-After": "1" });
  await until(outbox, ({ unsent }) => unsent[0]?.lastError);
  outbox.setOnline(false);
  outbox.setOnline(true);
  await outbox.close();
  const tomorrow = Date.now() + 86_400_000;
  t.mock.method(Date, "now", () => tomorrow);
  await open();
  assert.ok((await api.next()).at - first.at >= 990);
});

test("a clock that jumps back does not lengthen Retry-After", async (t) => {
  const { api, outbox, open } = await world(t);
  const id = await outbox.append(write("s1"));
  (await api.next()).answer(429, {}, { "Retry-After": "1" });
  await until(outbox, ({ unsent }) => unsent[0]?.lastError);
  await outbox.close();
  t.mock.method(Date, "now", () => 0);
  await open();
  assert.equal((await api.next()).key, id);
});

test("Retry-After is read in both forms, against the server's clock", () => {
  const ms = (value: string) =>
    retryAfterMs(new Headers({ "Retry-After": value, Date: "Sun, 06 Nov 1994 08:49:30 GMT" }));
  const dates = ["Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"];
  assert.deepEqual(["7", ...dates].map(ms), [7000, 7000, 7000, 7000]);
  assert.deepEqual(["", "-5", "1.5", "soon", "Sun, 06 Nov 1994 08:00:00 GMT"].map(ms), [0, 0, 0, 0, 0]);
  assert.equal(ms("99999999999999999999"), 3_600_000);
});

test("one success ends the backoff of a write that got no reply", async (t) => {
  const { api, outbox } = await world(t, { retryMaxMs: never });
  const id = await outbox.append(write("s1"));
  // Jitter is the only handle on one backoff's length.
  const random = t.mock.method(Math, "random", () => never);
  (await api.next()).response.destroy();
  await until(outbox, ({ unsent }) => unsent[0]?.lastError);
  random.mock.restore();
  await outbox.append(write("s2"));
  (await api.next()).save();
  assert.equal((await api.next()).key, id);
});
