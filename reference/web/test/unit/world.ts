import "fake-indexeddb/auto";
import type { TestContext } from "node:test";
import { type Options, Outbox, type Snapshot, type Write } from "../../src/index.js";
import { startApi } from "../api.js";

// Node has no Web Locks. This one only queues; stealing is tested in Chromium.
const lockTails = new Map<string, Promise<unknown>>();
function request(name: string, { signal }: LockOptions, hold: () => Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(signal?.reason);
    signal?.addEventListener("abort", giveUp);
    const run = () => {
      signal?.removeEventListener("abort", giveUp);
      return signal?.aborted ? giveUp() : hold().then(resolve, reject);
    };
    lockTails.set(name, Promise.resolve(lockTails.get(name)).then(run));
  });
}

export const windowEvents = new EventTarget();
Object.assign(globalThis, {
  isSecureContext: true,
  addEventListener: windowEvents.addEventListener.bind(windowEvents),
});
Object.defineProperty(globalThis, "navigator", {
  value: { onLine: true, locks: { request }, storage: { persist: async () => true } },
});

/** Longer than any test, so that a test passes only if the event it is about does the waking. */
export const never = 3_600_000;

/** An outbox signed in as ana, and the server that it talks to. `open` opens the same store again. */
export async function world(t: TestContext, options: Partial<Options> = {}) {
  const api = await startApi();
  const name = crypto.randomUUID();
  const errors: unknown[] = [];
  const opened: Outbox[] = [];
  t.after(async () => {
    await Promise.all(opened.map((outbox) => outbox.close()));
    api.close();
  });
  const open = async (more: Partial<Options> = {}) => {
    const timing = { retryMinMs: 1, retryMaxMs: 4, timeoutMs: never, pollMs: never, leaseMs: never };
    const onError = (error: unknown) => errors.push(error);
    const outbox = await Outbox.open({ url: api.url, name, onError, ...timing, ...options, ...more });
    opened.push(outbox);
    outbox.signIn("ana", "ana-1");
    return outbox;
  };
  return { api, name, errors, open, outbox: await open() };
}

export function write(entity: string, more: Partial<Write> = {}): Write {
  return { entity, type: "shipment.collected", payload: { crates: 14 }, ...more };
}

export function until(outbox: Outbox, holds: (snapshot: Snapshot) => unknown): Promise<Snapshot> {
  return new Promise((resolve) => {
    const stop = outbox.subscribe((snapshot) => {
      if (!holds(snapshot)) return;
      stop();
      resolve(snapshot);
    });
  });
}

export const drained = (outbox: Outbox) => until(outbox, ({ unsent }) => unsent.length === 0);

export const stuck = (outbox: Outbox) =>
  until(outbox, ({ unsent }) => unsent.some(({ state }) => state === "needs attention"));
