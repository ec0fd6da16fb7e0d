import "./world.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { drained, until, world, write } from "./world.js";

test("many 401s cause one refresh, even when one of them comes late", async (t) => {
  let refreshes = 0;
  const { api, outbox } = await world(t, { refresh: async () => `ana-${++refreshes + 1}` });
  await outbox.append(write("s1"));
  await outbox.append(write("s2"));
  const [early, late] = [await api.next(), await api.next()];
  for (const refused of [early, late]) {
    refused.answer(401);
    const again = await api.next();
    assert.deepEqual([again.key, again.token], [refused.key, "ana-2"]);
    again.save();
  }
  await drained(outbox);
  assert.equal(refreshes, 1);
});

test("a refresh that fails or hangs is tried again, and the dead token is not", async (t) => {
  const tries = [() => Promise.reject(new Error("no route")), () => new Promise<string>(() => {})];
  const refresh = () => tries.shift()?.() ?? Promise.resolve("ana-2");
  const { api, outbox, errors } = await world(t, { refresh, timeoutMs: 300 });
  await outbox.append(write("s1"));
  let attempt = await api.next();
  // On a slow machine the first attempts may time out before the 401 is heard.
  for (; attempt.token === "ana-1"; attempt = await api.next()) {
    assert.equal(tries.length, 2);
    attempt.answer(401);
  }
  assert.match(String(errors), /no route.*within 300 ms/);
});

test("with no way to refresh, the queue pauses until signIn", async (t) => {
  const { api, outbox } = await world(t);
  const id = await outbox.append(write("s1"));
  (await api.next()).answer(401);
  await until(outbox, ({ paused, unsent }) => paused && unsent[0]?.status === "pending");
  outbox.signIn("ana", "ana-2");
  const again = await api.next();
  assert.deepEqual([again.key, again.token], [id, "ana-2"]);
});

test("a write travels only as the user who made it", async (t) => {
  const { api, outbox } = await world(t, { online: false });
  const anas = await outbox.append(write("s1"));
  outbox.signOut();
  await assert.rejects(outbox.append(write("s1")), { code: "signed-out" });
  outbox.signIn("ben", "ben-1");
  await assert.rejects(outbox.undo(anas), { code: "not-found" });
  const bens = await outbox.append(write("s1"));
  outbox.setOnline(true);
  (await api.next()).save();
  await drained(outbox);
  outbox.signIn("ana", "ana-1");
  await api.next();
  assert.deepEqual(
    api.seen.map(({ key, token }) => [key, token]),
    [
      [bens, "ben-1"],
      [anas, "ana-1"],
    ],
  );
});
