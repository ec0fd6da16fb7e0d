import { withLock } from "./leader.js";
import type { Settings } from "./options.js";
import { Rests } from "./rests.js";
import type { Session } from "./session.js";
import type { Store } from "./store.js";
import { type Claimed, Term } from "./term.js";
import { Bell, backoff, sleep } from "./time.js";
import { type Outcome, send } from "./wire.js";

/**
 * Sends one user's writes, from construction until `stop`. It exists only while the device is online,
 * and sends only while this tab holds the lock.
 */
export class Drain {
  readonly #store: Store;
  readonly #session: Session;
  readonly #settings: Settings;
  readonly #changed: () => void;
  readonly #stop = new AbortController();
  readonly #bell = new Bell();
  readonly #done: Promise<void>;
  /** Attempts in a row that got no reply at all. */
  #unanswered = 0;
  /** When new attempts may start again, on the monotonic clock. */
  #linkRestsUntil = 0;

  constructor(store: Store, session: Session, settings: Settings, changed: () => void) {
    this.#store = store;
    this.#session = session;
    this.#settings = settings;
    this.#changed = changed;
    this.#done = this.#run(this.#stop.signal);
  }

  /** Says that the queue may hold something new. */
  wake(): void {
    this.#linkRestsUntil = 0;
    this.#bell.ring();
  }

  /** Aborts the attempts in flight, and resolves once they are recorded as pending again. */
  stop(): Promise<void> {
    this.#stop.abort();
    return this.#done;
  }

  async #run(stop: AbortSignal): Promise<void> {
    const settings = this.#settings;
    const lock = JSON.stringify(["outbox drain", settings.name, this.#session.user]);
    let failures = 0;
    // A tab that cannot get a new token leaves the lock to one that has one.
    while (!stop.aborted && (settings.refresh || !this.#session.expired)) {
      try {
        await withLock(lock, settings.leaseMs, stop, (signal) => this.#lead(signal));
        failures = 0;
      } catch (error) {
        settings.onError(error);
        await sleep(backoff(++failures, settings), stop);
      }
    }
  }

  async #lead(held: AbortSignal): Promise<void> {
    const settings = this.#settings;
    const session = this.#session;
    const term = new Term(this.#store, session.user);
    const over = new AbortController();
    const signal = AbortSignal.any([held, over.signal]);
    const attempts = new Set<Promise<void>>();
    const rests = new Rests(() => this.#bell.ring());
    const storeErrors: unknown[] = [];

    const attempt = async (row: Claimed) => {
      const outcome = await this.#send(row, signal);
      await term.settle(row, outcome);
      if (outcome.kind === "sent") rests.linkIsBack(settings.retryMinMs);
      if (outcome.kind !== "retry") return;
      const ms = Math.max(outcome.retryAfterMs, backoff(row.attempts, settings));
      rests.start(row.seq, ms, outcome.answered ? "server" : "link");
    };

    try {
      for (const { seq, ms } of await term.begin()) rests.start(seq, ms, "server");
      this.#changed();
      while (!signal.aborted && storeErrors.length === 0) {
        if (session.expired) {
          // Only this loop refreshes, and it starts no attempt meanwhile.
          if (!settings.refresh) break;
          await session.refresh(settings.refresh, settings, signal);
          this.#changed();
          continue;
        }
        const linkRestMs = this.#linkRestsUntil - performance.now();
        if (linkRestMs <= 0 && attempts.size < settings.concurrency) {
          const rows = await term.claim(rests.takeDue(), settings.concurrency - attempts.size);
          if (rows === "deposed") break;
          for (const row of rows) {
            const running: Promise<void> = attempt(row)
              .catch((error) => void storeErrors.push(error))
              .finally(() => {
                attempts.delete(running);
                this.#bell.ring();
                this.#changed();
              });
            attempts.add(running);
          }
          if (rows.length > 0) this.#changed();
        }
        await this.#bell.wait(linkRestMs > 0 ? linkRestMs : settings.pollMs, signal);
      }
    } finally {
      over.abort();
      await Promise.all(attempts);
      rests.clear();
    }
    // A write whose outcome could not be stored is still marked in flight. The next term recovers it.
    if (storeErrors.length > 0) throw storeErrors[0];
  }

  async #send(row: Claimed, signal: AbortSignal): Promise<Outcome> {
    const session = this.#session;
    // The 401 may have come while this write was being claimed.
    if (session.expired) return { kind: "unauthorized", error: "the token has expired" };
    const { token } = session;
    const outcome = await send(row, token, this.#settings, signal);

    if (outcome.kind === "unauthorized") session.refused(token);
    else if (outcome.kind !== "retry") session.accepted();

    // When nothing answers, the whole queue backs off: a long one would otherwise keep the radio busy.
    this.#unanswered = outcome.kind === "retry" && !outcome.answered ? this.#unanswered + 1 : 0;
    const rounds = Math.floor(this.#unanswered / this.#settings.concurrency);
    this.#linkRestsUntil = rounds > 0 ? performance.now() + backoff(rounds, this.#settings) : 0;
    return outcome;
  }
}
