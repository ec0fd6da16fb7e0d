const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A small, correct outbox: one FIFO in IndexedDB, drained under a Web Lock. Each specimen overrides one part. */
export class Outbox {
  async start(session) {
    this.session = session;
    const opening = indexedDB.open("outbox");
    opening.onupgradeneeded = () => opening.result.createObjectStore("writes", { keyPath: "key" });
    this.database = await new Promise((resolve) => {
      opening.onsuccess = () => resolve(opening.result);
    });
    this.run();
    return { can: ["shared"] };
  }

  async write({ write, entity, type, payload }) {
    const body = JSON.stringify({ entity, type, payload });
    await this.accept({ label: write, key: crypto.randomUUID(), made: Date.now(), body });
  }

  async status() {
    return { pending: (await this.list()).map(({ label }) => label) };
  }

  accept(write) {
    return this.store(write);
  }

  store(write) {
    return this.transact((writes) => writes.put(write));
  }

  remove({ key }) {
    return this.transact((writes) => writes.delete(key));
  }

  list() {
    return this.transact((writes) => writes.getAll());
  }

  transact(work) {
    const transaction = this.database.transaction("writes", "readwrite", { durability: "strict" });
    const request = work(transaction.objectStore("writes"));
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  }

  /** A holder that keeps the lock for long is taken to be frozen. */
  exclusively(work) {
    return navigator.locks
      .request("drain", { signal: AbortSignal.timeout(4000) }, work)
      .catch((error) => error.name === "TimeoutError" && navigator.locks.request("drain", { steal: true }, work));
  }

  async run() {
    for (;;) {
      if (navigator.onLine) await this.exclusively(() => this.sendOldest()).catch(console.error);
      await sleep(this.session.timing.retry_max_ms / 2);
    }
  }

  keyOf(write) {
    return write.key;
  }

  async sendOldest() {
    const [write] = (await this.list()).sort((a, b) => a.made - b.made);
    if (!write) return;
    const { url, token, timing } = this.session;
    const response = await fetch(`${url}/v1/mutations`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Idempotency-Key": this.keyOf(write) },
      body: new Blob([write.body], { type: "application/json" }),
      signal: AbortSignal.timeout(timing.timeout_ms),
    });
    if ((await response.json().catch(() => ({}))).receipt) await this.remove(write);
    else await sleep(1000 * response.headers.get("Retry-After"));
  }
}
