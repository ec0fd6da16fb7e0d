import "./world.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { settingsFrom } from "../../src/options.js";
import { type OwnVersions, rebase, withVersion } from "../../src/rebase.js";
import { backoff } from "../../src/time.js";
import { drained, world, write } from "./world.js";

/** Returns whole numbers below `n`, the same ones for the same seed. */
function dice(seed: number) {
  let state = seed * 7919;
  return (n: number) => {
    state = (state * 48271) % 0x7fffffff;
    return state % n;
  };
}

test("a rebase passes every own version and no other", () => {
  const roll = dice(1);
  for (let round = 0; round < 500; round++) {
    const mine = new Set(Array.from({ length: roll(12) }, () => 1 + roll(12)));
    const seen = roll(12);
    let base = seen;
    while (mine.has(base + 1)) base++;
    const above = [...mine].filter((version) => version > base).sort((a, b) => a - b);
    const { entityVersion, ownVersions = [] } = rebase(seen, [...mine].reduce<OwnVersions>(withVersion, []));
    assert.deepEqual([entityVersion, ownVersions], [base, above]);
  }
});

test("a backoff grows, and stays within its bounds", () => {
  const settings = settingsFrom({ url: "http://127.0.0.1", retryMinMs: 20, retryMaxMs: 200 });
  for (let failures = 1; failures < 2000; failures++) {
    const ms = backoff(failures, settings);
    assert.ok(ms >= (failures > 3 ? 100 : 20) && ms <= (failures > 1 ? 200 : 40), `${ms} ms after ${failures}`);
  }
});

for (const seed of [1, 2, 3, 4]) {
  test(`faults, outages and relaunches lose, repeat and reorder nothing (seed ${seed})`, async (t) => {
    const roll = dice(seed);
    const { api, open, ...started } = await world(t, { refresh: async () => crypto.randomUUID(), concurrency: 2 });
    const bodies = new Map<string, Set<string>>();
    const applied = new Map<string, { entity: string; version: number }>();
    const appliedTo = (entity: string) => [...applied].filter(([, e]) => e.entity === entity).map(([key]) => key);
    void (async () => {
      for (;;) {
        const attempt = await api.next();
        const { key, json, body } = attempt;
        bodies.set(key, (bodies.get(key) ?? new Set<string>()).add(body));
        const fate = roll(6);
        if (fate < 2) {
          attempt.answer(fate ? 503 : 401);
          continue;
        }
        if (!applied.has(key)) applied.set(key, { entity: json.entity, version: appliedTo(json.entity).length + 1 });
        if (fate === 2) attempt.response.destroy();
        else attempt.save(applied.get(key)?.version);
      }
    })();

    let { outbox } = started;
    const made: string[][] = [[], [], []];
    for (let step = 0; step < 40; step++) {
      const entity = roll(3);
      made[entity]?.push(await outbox.append(write(`s${entity}`, { entityVersion: 0 })));
      const trouble = roll(8);
      if (trouble < 3) outbox.setOnline(trouble > 0);
      if (trouble === 3) outbox = await outbox.close().then(() => open());
    }
    outbox.setOnline(true);
    assert.equal((await drained(outbox)).usedBytes, 0);
    assert.deepEqual(["s0", "s1", "s2"].map(appliedTo), made);
    for (const [key, sent] of bodies) {
      const versions = [...sent].map((body) => JSON.parse(body).entityVersion + 1);
      assert.deepEqual(versions, [applied.get(key)?.version]);
    }
  });
}
