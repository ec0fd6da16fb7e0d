import { Dexie, type EntityTable, type Table } from "dexie";
import { messageOf, OutboxError } from "./errors.js";
import type { OwnVersions } from "./rebase.js";
import { checked, type Row } from "./row.js";
import type { SentWrite } from "./types.js";

export interface SentRow {
  seq: number;
  user: string;
  id: string;
  bytes: number;
  write: SentWrite;
}

const schemaVersion = 1;

/** The tables, and the steps that the user's side and the drain's side share. */
export class Store extends Dexie {
  declare writes: EntityTable<Row, "seq">;
  declare sent: EntityTable<SentRow, "seq">;
  declare versions: Table<{ user: string; entity: string; own: OwnVersions }, [string, string]>;
  declare counters: Table<number, string>;

  constructor(name: string) {
    // Chromium's default reports a commit before it has reached the disk.
    super(name, { chromeTransactionDurability: "strict", cache: "disabled" });
    // Dexie would read each row before changing it, and broadcast each commit, for live queries that nothing here makes.
    this.unuse({ stack: "dbcore", name: "Observability" });
    // Rows with equal index keys come in order of seq.
    this.version(schemaVersion).stores({
      writes: "++seq, &[user+id], user, [user+entity], [user+ready+attempts], *waitsFor",
      sent: "++seq, [user+id], user",
      versions: "[user+entity]",
      counters: "",
    });
  }

  /** Opens the store. Dexie would open one from a later release too, whose rows this code may misread. */
  async ready(): Promise<void> {
    const existing = (await indexedDB.databases()).find(({ name }) => name === this.name);
    // IndexedDB holds Dexie's version times ten.
    const found = Math.floor((existing?.version ?? 0) / 10);
    if (found > schemaVersion) {
      throw new OutboxError("storage", `the store ${this.name} has schema ${found}; this code knows ${schemaVersion}`);
    }
    await this.atomically("r", async () => {});
  }

  /** Runs `work` as one transaction, and resolves only after it has committed. */
  async atomically<T>(mode: "r" | "rw", work: () => Promise<T>): Promise<T> {
    try {
      return await this.transaction(mode, this.tables, work);
    } catch (cause) {
      if (cause instanceof OutboxError) throw cause;
      throw new OutboxError("storage", `the store ${this.name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  async counter(name: string): Promise<number> {
    return (await this.counters.get(name)) || 0;
  }

  async addTo(name: string, amount: number): Promise<number> {
    const total = (await this.counter(name)) + amount;
    await this.counters.put(total, name);
    return total;
  }

  /** Stores a row, and lets its entity go on if it now can. */
  async save(row: Row): Promise<void> {
    await this.writes.put(row);
    await this.advance(row);
  }

  /** Takes a row out of the queue, and passes each write that depended on it through `release`. */
  async remove(row: Row, release: (dependent: Row) => Row): Promise<void> {
    await this.writes.delete(row.seq);
    await this.addTo("unsentBytes", -(row.bytes || 0));
    for (const dependent of await this.writes.where("waitsFor").equals(row.seq).toArray()) {
      const waitsFor = dependent.waitsFor.filter((seq) => seq !== row.seq);
      await this.save(release(checked({ ...dependent, waitsFor })));
    }
    await this.advance(row);
  }

  /**
   * Marks an entity's oldest write as ready if nothing holds it. Only ready writes are sent, which keeps
   * order and dependencies without a scan of the queue.
   */
  async advance({ user, entity }: Pick<Row, "user" | "entity">): Promise<void> {
    const stored = await this.writes.where("[user+entity]").equals([user, entity]).first();
    const head = stored && checked(stored);
    if (head?.status === "pending" && !head.ready && !head.rest && head.waitsFor.length === 0) {
      await this.writes.put({ ...head, ready: 1 });
    }
  }
}
