import { Dexie } from "dexie";
import { withVersion } from "./rebase.js";
import { checked, move, type Row } from "./row.js";
import type { Store } from "./store.js";
import type { Receipt, SentWrite } from "./types.js";
import { mutation, type Outcome } from "./wire.js";

export type Claimed = Row & Required<Pick<Row, "request">>;
type Ended = [Claimed, Outcome];

// Sent writes are kept to reconcile the screen and to recognise natural keys. The oldest go first.
const sentBudgetBytes = 5_000_000;
const sentOverheadBytes = 500;
// This much of a Retry-After is waited again in a new term, whatever the wall clock says.
const distrustClockMs = 5000;

/**
 * The drain's side of the store, for as long as one tab is the sender. Each term has a number, and a
 * later one shuts the earlier out: a tab that thaws can run for a moment before it hears that it lost the lock.
 */
export class Term {
  readonly #store: Store;
  readonly #user: string;
  #number = 0;
  /** The outcomes whose transaction has not yet had its turn. */
  #settling: { ended: Ended[]; stored: Promise<unknown> } | undefined;

  constructor(store: Store, user: string) {
    this.#store = store;
    this.#user = user;
  }

  /** Recovers what the last sender left in flight. Backoffs end here; a Retry-After is returned to be waited out. */
  begin(): Promise<{ seq: number; ms: number }[]> {
    const store = this.#store;
    return store.atomically("rw", async () => {
      this.#number = await store.addTo(`term of ${this.#user}`, 1);
      const resting = [];
      for (const stored of await store.writes.where({ user: this.#user }).toArray()) {
        const row = checked(stored);
        const ms = retryAfterLeft(row);
        if (ms > 0) resting.push({ seq: row.seq, ms });
        else if (row.status === "in-flight") await store.save(move(row, "requeue"));
        else if (row.rest || row !== stored) await store.save({ ...row, rest: undefined });
      }
      return resting;
    });
  }

  /** Ends the rest of the writes that are `due`, and puts up to `limit` writes in flight. */
  async claim(due: number[], limit: number): Promise<Claimed[] | "deposed"> {
    const store = this.#store;
    return this.#fenced(async () => {
      for (const row of await store.writes.bulkGet(due)) {
        if (row) await store.save({ ...row, rest: undefined });
      }
      const claimed: Claimed[] = [];
      while (claimed.length < limit) {
        // Fewest attempts first, so that writes which keep failing cannot starve the others.
        const stored = await store.writes
          .where("[user+ready+attempts]")
          .between([this.#user, 1, Dexie.minKey], [this.#user, 1, Dexie.maxKey])
          .first();
        if (!stored) break;
        const row = checked(stored);
        if (row.status !== "pending") {
          await store.writes.put({ ...row, ready: 0 });
          continue;
        }
        const request = row.request ?? mutation(row, await this.#ownVersions(row));
        const inFlight = { ...move(row, "send", { attempts: row.attempts + 1 }), request };
        await store.writes.put(inFlight);
        claimed.push(inFlight);
      }
      return claimed;
    });
  }

  /** Records how an attempt ended. Outcomes that come while the store is busy share a commit. */
  settle(row: Claimed, outcome: Outcome): Promise<unknown> {
    if (!this.#settling) {
      const ended: Ended[] = [];
      const close = () => {
        if (this.#settling?.ended === ended) this.#settling = undefined;
      };
      const stored = this.#fenced(async () => {
        close();
        for (const [row, outcome] of ended) await this.#record(row, outcome);
      });
      this.#settling = { ended, stored: stored.finally(close) };
    }
    this.#settling.ended.push([row, outcome]);
    return this.#settling.stored;
  }

  #record(row: Claimed, outcome: Outcome): Promise<void> {
    const store = this.#store;
    if (outcome.kind === "sent") return this.#acknowledge(row, outcome.receipt);
    const lastError = outcome.error;
    switch (outcome.kind) {
      case "rejected":
        return store.save(move(row, "reject", { lastError }));
      case "conflict":
        return store.save(move(row, "conflict", { lastError, conflict: outcome.conflict }));
      case "unauthorized":
        return store.save(move(row, "requeue", { lastError }));
      case "retry": {
        const rest = { since: Date.now(), retryAfterMs: outcome.retryAfterMs };
        return store.save(move(row, "requeue", { lastError, rest }));
      }
    }
  }

  async #acknowledge(row: Row, receipt: Receipt): Promise<void> {
    const store = this.#store;
    const { user, id, entity, type, entityVersion, meta, createdAt } = row;
    await store.versions.put({ user, entity, own: withVersion(await this.#ownVersions(row), receipt.version) });
    await store.remove(row, (dependent) => dependent);

    const payload = JSON.parse(row.payload);
    const write: SentWrite = { state: "sent", id, entity, type, payload, entityVersion, meta, createdAt, ...receipt };
    const bytes = (row.bytes || 0) + sentOverheadBytes;
    let total = await store.addTo("sentBytes", bytes);
    while (total > sentBudgetBytes) {
      const oldest = await store.sent.toCollection().first();
      if (!oldest) break;
      await store.sent.delete(oldest.seq);
      total = await store.addTo("sentBytes", -oldest.bytes);
    }
    await store.sent.add({ user, id, bytes, write });
  }

  async #ownVersions({ user, entity }: Row) {
    return (await this.#store.versions.get([user, entity]))?.own ?? [];
  }

  #fenced<T>(work: () => Promise<T>): Promise<T | "deposed"> {
    return this.#store.atomically("rw", async () =>
      (await this.#store.counter(`term of ${this.#user}`)) === this.#number ? await work() : "deposed",
    );
  }
}

/** Only the wall clock spans a restart, and it may have jumped either way. */
function retryAfterLeft({ rest }: Row): number {
  if (!rest) return 0;
  const left = rest.retryAfterMs - (Date.now() - rest.since);
  return Math.min(rest.retryAfterMs, Math.max(distrustClockMs, left));
}
