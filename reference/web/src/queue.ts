import { OutboxError } from "./errors.js";
import { type Content, checked, contentOf, isDamaged, move, needsUser, present, type Row } from "./row.js";
import type { Store } from "./store.js";
import type { Snapshot, Write } from "./types.js";
import { promotion } from "./wire.js";

const sentInSnapshot = 100;

/** One user's side of the store. Each method runs inside a transaction. */
export class Queue {
  readonly #store: Store;
  readonly #user: string;
  readonly #maxBytes: number;

  constructor(store: Store, user: string, maxBytes: number) {
    this.#store = store;
    this.#user = user;
    this.#maxBytes = maxBytes;
  }

  async append(content: Content, after: string[]): Promise<string> {
    const user = this.#user;
    const known = await this.#known(content.id);
    if (known) {
      if (known.entity === content.entity && known.type === content.type && known.payload === content.payload) {
        return content.id;
      }
      throw new OutboxError("key-used", `id ${content.id} belongs to a write with other content`);
    }
    const waitsFor: number[] = [];
    for (const id of after) {
      const parent = await this.#known(id);
      if (!parent) throw new OutboxError("not-found", `after names ${id}, which is neither queued nor recently sent`);
      if (parent.seq !== undefined) waitsFor.push(parent.seq);
    }
    await this.#reserve(content.bytes);
    const createdAt = Date.now();
    await this.#store.writes.add({ ...content, user, createdAt, status: "pending", attempts: 0, waitsFor, ready: 0 });
    await this.#store.advance({ user, entity: content.entity });
    return content.id;
  }

  async retry(id: string): Promise<void> {
    const row = await this.#row(id);
    if (isDamaged(row)) throw new OutboxError("wrong-status", `write ${id} is damaged: edit or discard it`);
    await this.#store.save(move(row, "retry"));
  }

  async edit(id: string, change: Pick<Write, "payload" | "entityVersion">): Promise<string> {
    const row = await this.#row(id);
    const { payload, entityVersion = row.entityVersion } = change;
    const content = contentOf({ entity: row.entity, type: row.type, meta: row.meta, payload, entityVersion });
    const edited = move(row, "edit", { ...content, ...fresh, request: undefined });
    await this.#reserve(edited.bytes - (row.bytes || 0));
    await this.#store.save(edited);
    return edited.id;
  }

  async promote(id: string): Promise<string> {
    const row = await this.#row(id);
    const request = row.conflict && promotion(row.conflict);
    const promoted = move(row, "promote", { ...fresh, id: crypto.randomUUID(), request });
    await this.#store.save(promoted);
    return promoted.id;
  }

  async discard(id: string): Promise<void> {
    const row = await this.#row(id);
    if (!needsUser(row)) throw new OutboxError("wrong-status", `cannot discard write ${id}: it is ${row.status}`);
    await this.#withdraw(row);
  }

  async undo(id: string): Promise<void> {
    const row = await this.#row(id);
    if (row.attempts > 0 && !needsUser(row)) {
      throw new OutboxError("too-late", `cannot undo write ${id}: it has left the device`);
    }
    await this.#withdraw(row);
  }

  async list(): Promise<Pick<Snapshot, "unsent" | "sent">> {
    const user = this.#user;
    const rows = await this.#store.writes.where({ user }).toArray();
    const sent = await this.#store.sent.where({ user }).reverse().limit(sentInSnapshot).toArray();
    return { unsent: present(rows), sent: sent.reverse().map((row) => row.write) };
  }

  #withdraw(row: Row): Promise<void> {
    const lastError = `it depends on write ${row.id}, which was withdrawn`;
    return this.#store.remove(row, (dependent) => move(dependent, "abandon", { lastError }));
  }

  async #reserve(bytes: number): Promise<void> {
    const total = await this.#store.addTo("unsentBytes", bytes);
    if (bytes > 0 && total > this.#maxBytes) {
      const used = `${total - bytes} of ${this.#maxBytes} bytes are taken`;
      throw new OutboxError("full", `the queue is full: ${used}, and this write needs ${bytes}`);
    }
  }

  async #row(id: string): Promise<Row> {
    const row = await this.#store.writes.get({ user: this.#user, id });
    if (!row) throw new OutboxError("not-found", `write ${id} is not in the queue`);
    return checked(row);
  }

  /** A write that is queued, or that was sent and so has no seq. */
  async #known(id: string): Promise<(Pick<Row, "entity" | "type" | "payload"> & { seq?: number }) | undefined> {
    const key = { user: this.#user, id };
    const row = await this.#store.writes.get(key);
    if (row) return row;
    const sent = await this.#store.sent.get(key);
    return sent && { ...sent.write, payload: JSON.stringify(sent.write.payload) };
  }
}

const fresh = { attempts: 0, lastError: undefined, conflict: undefined };
