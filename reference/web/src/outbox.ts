import { Drain } from "./drain.js";
import { OutboxError } from "./errors.js";
import { type Options, type Settings, settingsFrom } from "./options.js";
import { Queue } from "./queue.js";
import { contentOf } from "./row.js";
import { Session } from "./session.js";
import { Store } from "./store.js";
import { Bell, sleep } from "./time.js";
import type { Snapshot, Write } from "./types.js";

const warnAt = 0.8;

/**
 * A durable queue of writes. Every write that `append` accepts is applied once, or stays visible
 * until the user decides what becomes of it. A method that refuses rejects with an `OutboxError`.
 */
export class Outbox {
  readonly #settings: Settings;
  readonly #store: Store;
  readonly #otherTabs: BroadcastChannel;
  readonly #subscribers = new Set<Bell>();
  readonly #closed = new AbortController();
  #session: Session | undefined;
  #drain: Drain | undefined;
  #stopped: Promise<unknown> = Promise.resolve();
  #online: boolean;
  #persisted = false;

  /** Opens the store. Nothing is sent until `signIn`. */
  static async open(options: Options): Promise<Outbox> {
    const settings = settingsFrom(options);
    if (!isSecureContext) throw new OutboxError("invalid", "the outbox needs a page on https or localhost");
    const store = new Store(settings.name);
    await store.ready();
    return new Outbox(settings, store, options.online ?? navigator.onLine);
  }

  private constructor(settings: Settings, store: Store, online: boolean) {
    this.#settings = settings;
    this.#store = store;
    this.#online = online;
    this.#otherTabs = new BroadcastChannel(`outbox changes ${settings.name}`);
    this.#otherTabs.onmessage = () => {
      this.#drain?.wake();
      this.#publish();
    };
    const { signal } = this.#closed;
    addEventListener("online", () => this.setOnline(true), { signal });
    addEventListener("offline", () => this.setOnline(false), { signal });
    // Not awaited, since Firefox asks the user. A worker cannot ask at all.
    navigator.storage.persist?.().then((granted) => {
      this.#persisted = granted;
      this.#publish();
    }, settings.onError);
  }

  /** Switches account, or gives the same user a new token. Other users' writes wait for their return. */
  signIn(user: string, token: string): void {
    this.#session = new Session(user, token);
    this.#restartDrain();
  }

  signOut(): void {
    this.#session = undefined;
    this.#restartDrain();
  }

  /** Going offline aborts the attempts in flight. Coming online ends every backoff, but no Retry-After. */
  setOnline(online: boolean): void {
    if (online === this.#online) return;
    this.#online = online;
    this.#restartDrain();
  }

  /**
   * The one write path. Resolves with the write's id once it is on disk: only then may the screen change.
   * A natural key that is given again with the same content adds nothing.
   */
  async append(write: Write): Promise<string> {
    const content = contentOf(write);
    const after = [...(write.after ?? [])];
    return this.#change((queue) => queue.append(content, after));
  }

  /** Sends a failed write again, with the same key and content. */
  retry(id: string): Promise<void> {
    return this.#change((queue) => queue.retry(id));
  }

  /** Replaces the content of a failed or conflicted write. It keeps its place, and resolves with its new id. */
  edit(id: string, change: Pick<Write, "payload" | "entityVersion">): Promise<string> {
    return this.#change((queue) => queue.edit(id, change));
  }

  /** Queues the request to make a conflicted write's values stand, and resolves with its new id. */
  promote(id: string): Promise<string> {
    return this.#change((queue) => queue.promote(id));
  }

  /** Gives up a failed or conflicted write. Writes that depend on it fail. */
  discard(id: string): Promise<void> {
    return this.#change((queue) => queue.discard(id));
  }

  /** Withdraws a write that cannot have been applied: it has had no attempt, or the server has refused it. */
  undo(id: string): Promise<void> {
    return this.#change((queue) => queue.undo(id));
  }

  /** Reads the store, so it covers every tab. It starts no drain. */
  snapshot(): Promise<Snapshot> {
    const queue = this.#queue();
    const { maxBytes } = this.#settings;
    return this.#store.atomically("r", async () => {
      const usedBytes = await this.#store.counter("unsentBytes");
      return {
        ...(queue ? await queue.list() : { unsent: [], sent: [] }),
        usedBytes,
        maxBytes,
        nearFull: usedBytes >= maxBytes * warnAt,
        online: this.#online,
        paused: this.#session?.expired ?? false,
        persisted: this.#persisted,
      };
    });
  }

  /** Calls `listener` now and after changes in any tab, a burst of them as one. Returns a function that ends it. */
  subscribe(listener: (snapshot: Snapshot) => void): () => void {
    const unsubscribed = new AbortController();
    const signal = AbortSignal.any([this.#closed.signal, unsubscribed.signal]);
    const bell = new Bell();
    this.#subscribers.add(bell);
    void (async () => {
      while (!signal.aborted) {
        const session = this.#session;
        const started = performance.now();
        try {
          const snapshot = await this.snapshot();
          if (!signal.aborted && session === this.#session) listener(snapshot);
        } catch (error) {
          if (!signal.aborted) this.#settings.onError(error);
        }
        // A long queue is slow to read, and reading it back to back would starve the drain.
        await sleep(Math.min(1000, 3 * (performance.now() - started)), signal);
        await bell.wait(this.#settings.pollMs, signal);
      }
      this.#subscribers.delete(bell);
    })();
    return () => unsubscribed.abort();
  }

  /** Stops sending. Queued writes stay in the store. */
  async close(): Promise<void> {
    this.#closed.abort();
    this.#otherTabs.close();
    this.signOut();
    await this.#stopped;
    this.#store.close();
  }

  #queue(): Queue | undefined {
    return this.#session && new Queue(this.#store, this.#session.user, this.#settings.maxBytes);
  }

  async #change<T>(work: (queue: Queue) => Promise<T>): Promise<T> {
    const queue = this.#queue();
    if (!queue) throw new OutboxError("signed-out", "a write needs an owner: call signIn first");
    const result = await this.#store.atomically("rw", async () => await work(queue));
    this.#drain?.wake();
    this.#changed();
    return result;
  }

  #restartDrain(): void {
    this.#stopped = Promise.all([this.#stopped, this.#drain?.stop()]).then(() => {});
    const session = this.#online && !this.#closed.signal.aborted ? this.#session : undefined;
    this.#drain = session && new Drain(this.#store, session, this.#settings, () => this.#changed());
    this.#publish();
  }

  #changed(): void {
    if (!this.#closed.signal.aborted) this.#otherTabs.postMessage(null);
    this.#publish();
  }

  #publish(): void {
    for (const bell of this.#subscribers) bell.ring();
  }
}
