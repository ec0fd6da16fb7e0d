import "./world.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { Dexie } from "dexie";
import { Outbox, type Write } from "../../src/index.js";
import { Store } from "../../src/store.js";
import { conflictReply } from "../api.js";
import { drained, never, stuck, until, windowEvents, world, write } from "./world.js";

test("an entity's writes keep their order through a retry, while other entities go on", async (t) => {
  const { api, outbox } = await world(t);
  const a = await outbox.append(write("s1"));
  const held = await api.next();
  const b = await outbox.append(write("s1"));
  const other = await outbox.append(write("s2"));
  (await api.next()).save();
  held.answer(500);
  (await api.next()).save();
  (await api.next()).save();
  await drained(outbox);
  assert.deepEqual(
    api.seen.map((attempt) => attempt.key),
    [a, other, a, b],
  );
  assert.notEqual(a, b);
});

test("going offline aborts the attempt, and coming online sends it again", async (t) => {
  const { api, outbox } = await world(t, { retryMinMs: never, retryMaxMs: never });
  const id = await outbox.append(write("s1"));
  const first = await api.next();
  windowEvents.dispatchEvent(new Event("offline"));
  await first.closed;
  await until(outbox, ({ unsent, online }) => !online && unsent[0]?.status === "pending");
  windowEvents.dispatchEvent(new Event("online"));
  assert.equal((await api.next()).key, id);
});

test("a write that was left in flight is recovered at launch", async (t) => {
  const { api, outbox, open, name } = await world(t, { online: false });
  const id = await outbox.append(write("s1"));
  await new Store(name).writes.toCollection().modify({ status: "in-flight", ready: 0, attempts: 1 });
  await open({ online: true });
  assert.equal((await api.next()).key, id);
});

test("a second instance's writes are sent once, by the first", async (t) => {
  const { api, outbox, open } = await world(t);
  const second = await open();
  second.signIn("ana", "ana-other-tab");
  await second.append(write("s1"));
  (await api.next()).save();
  await drained(second);
  await outbox.close();
  await second.append(write("s2"));
  await api.next();
  assert.deepEqual(
    api.seen.map((attempt) => attempt.token),
    ["ana-1", "ana-other-tab"],
  );
});

test("versions are rebased before the first attempt and never after", async (t) => {
  const { api, outbox } = await world(t, { online: false });
  for (let i = 0; i < 3; i++) await outbox.append(write("s1", { entityVersion: 1 }));
  outbox.setOnline(true);
  (await api.next()).save(2);
  (await api.next()).save(4);
  (await api.next()).answer(500);
  await api.next();
  const versions = api.seen.map(({ json }) => [json.entityVersion, json.ownVersions]);
  assert.deepEqual(versions, [
    [1, undefined],
    [2, undefined],
    [2, [4]],
    [2, [4]],
  ]);
});

test("a conflict keeps both values, and promoting it goes through the queue", async (t) => {
  const { api, outbox } = await world(t);
  const id = await outbox.append(write("s1", { entityVersion: 1 }));
  (await api.next()).answer(409, conflictReply);
  assert.deepEqual((await stuck(outbox)).unsent[0]?.conflict, conflictReply.conflict);
  await assert.rejects(outbox.retry(id), { code: "wrong-status" });

  const promoted = await outbox.promote(id);
  const attempt = await api.next();
  assert.deepEqual([attempt.path, attempt.key], ["/v1/conflicts/c%2F1/promote", promoted]);
  assert.notEqual(promoted, id);
  attempt.answer(201, { receipt: "r", entity: "s1", version: 3 });
  assert.deepEqual((await drained(outbox)).sent[0]?.payload, { crates: 14 });
});

test("retry keeps the key; edit makes a new one, and keeps the write's place and dependents", async (t) => {
  const { api, outbox } = await world(t);
  const id = await outbox.append(write("s1"));
  const child = await outbox.append(write("s2", { after: [id] }));
  (await api.next()).answer(422);
  assert.equal((await stuck(outbox)).unsent[1]?.heldBy, id);
  await outbox.retry(id);
  (await api.next()).answer(422);
  await stuck(outbox);
  const edited = await outbox.edit(id, { payload: { crates: 4 } });
  const attempt = await api.next();
  assert.deepEqual(attempt.json.payload, { crates: 4 });
  attempt.save();
  (await api.next()).save();
  assert.equal((await drained(outbox)).usedBytes, 0);
  assert.deepEqual(
    api.seen.map(({ key }) => key),
    [id, id, edited, child],
  );
  assert.notEqual(edited, id);
});

test("discarding frees the writes behind, and fails the writes that depend on it", async (t) => {
  const { api, outbox } = await world(t);
  const id = await outbox.append(write("s1"));
  const behind = await outbox.append(write("s1"));
  const child = await outbox.append(write("s2", { after: [id] }));
  const first = await api.next();
  await assert.rejects(outbox.discard(id), { code: "wrong-status" });
  first.answer(422);
  assert.deepEqual(
    (await stuck(outbox)).unsent.map((w) => w.heldBy),
    [undefined, id, id],
  );
  await outbox.discard(id);
  (await api.next()).save();
  const { unsent } = await until(outbox, ({ sent }) => sent.length === 1);
  assert.deepEqual(
    unsent.map((w) => [w.id, w.state]),
    [[child, "needs attention"]],
  );
  assert.deepEqual(
    api.seen.map(({ key }) => key),
    [id, behind],
  );
});

test("a delete can be undone until it has left", async (t) => {
  const { api, outbox } = await world(t, { online: false });
  await outbox.undo(await outbox.append(write("s1", { type: "shipment.deleted" })));
  const id = await outbox.append(write("s2", { type: "shipment.deleted" }));
  outbox.setOnline(true);
  (await api.next()).answer(503);
  await assert.rejects(outbox.undo(id), { code: "too-late" });
  assert.deepEqual(
    (await outbox.snapshot()).unsent.map((w) => w.id),
    [id],
  );
});

test("a natural key is one write, before and after it is sent", async (t) => {
  const { api, outbox } = await world(t);
  const order = write("s1", { id: "order-7" });
  const check = async () => {
    assert.equal(await outbox.append(order), "order-7");
    await assert.rejects(outbox.append({ ...order, payload: {} }), { code: "key-used" });
  };
  await check();
  await check();
  (await api.next()).save();
  await drained(outbox);
  await check();
  assert.deepEqual((await outbox.snapshot()).unsent, []);
});

test("the queue warns at 80% of its ceiling, and refuses beyond it", async (t) => {
  const { outbox } = await world(t, { online: false, maxBytes: 100 });
  const twentyBytes = write("s1", { payload: { note: "é1234567" } });
  const warnings = [];
  for (let i = 0; i < 5; i++) {
    await outbox.append(twentyBytes);
    warnings.push((await outbox.snapshot()).nearFull);
  }
  assert.deepEqual(warnings, [false, false, false, true, true]);
  await assert.rejects(outbox.append(twentyBytes), { code: "full" });
  const { unsent, usedBytes, persisted } = await outbox.snapshot();
  assert.deepEqual([unsent.length, usedBytes, persisted], [5, 100, true]);
});

test("a damaged record needs attention, and the rest are sent", async (t) => {
  const { api, outbox, name } = await world(t, { online: false });
  const damaged = await outbox.append(write("s1"));
  const sound = await outbox.append(write("s2"));
  await new Store(name).writes.where({ user: "ana", id: damaged }).modify({ payload: '{"crates":41}' });
  outbox.setOnline(true);
  (await api.next()).save();
  const { unsent } = await until(outbox, ({ sent }) => sent.length === 1);
  assert.deepEqual([unsent[0]?.lastError, api.seen.map(({ key }) => key)], ["the stored record is damaged", [sound]]);
  await assert.rejects(outbox.retry(damaged), { code: "wrong-status" });
  await outbox.discard(damaged);
  assert.equal((await outbox.snapshot()).usedBytes, 0);
});

test("an acknowledgement that cannot be stored is asked for again", async (t) => {
  const { api, outbox, errors } = await world(t);
  const id = await outbox.append(write("s1"));
  const first = await api.next();
  const fail = () => {
    throw new DOMException("no room", "QuotaExceededError");
  };
  t.mock.method(IDBObjectStore.prototype, "add", fail, { times: 1 });
  first.save();
  const second = await api.next();
  second.save();
  assert.deepEqual([second.key, (await drained(outbox)).sent.length], [id, 1]);
  assert.match(String(errors), /no room/);
});

test("a malformed write is refused with its cause", async (t) => {
  const { outbox } = await world(t, { online: false });
  const cases: [unknown, RegExp][] = [
    [{ entity: "" }, /needs an entity/],
    [{ type: undefined }, /needs a type/],
    [{ meta: "x".repeat(5000) }, /at most 4096/],
    [{ id: 'a"b' }, /id must be/],
    [{ entityVersion: -1 }, /whole number/],
    [{ payload: [] }, /JSON object/],
    [{ payload: { crates: Number.NaN } }, /"crates" holds NaN/],
    [{ payload: { photo: new Blob() } }, /"photo" holds/],
    [{ after: ["nobody"] }, /nobody, which is neither/],
  ];
  for (const [change, cause] of cases) await assert.rejects(outbox.append(write("s1", change as Write)), cause);
  assert.equal((await outbox.snapshot()).usedBytes, 0);
});

test("bad options, and a store from a later release, are refused", async () => {
  const url = "http://127.0.0.1";
  await assert.rejects(Outbox.open({ url: "/api" }), /absolute/);
  await assert.rejects(Outbox.open({ url, timeoutMs: 0 }), /timeoutMs/);
  await assert.rejects(Outbox.open({ url, retryMinMs: 9, retryMaxMs: 1 }), /exceeds/);
  const later = new Dexie("later");
  later.version(2).stores({ writes: "++seq" });
  (await later.open()).close();
  await assert.rejects(Outbox.open({ url, name: "later" }), /has schema 2/);
});
