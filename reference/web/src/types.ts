export type Json = null | boolean | number | string | Json[] | Payload;
export type Payload = { [field: string]: Json };

/** What the user did, as an intent and not as an HTTP call. */
export interface Write {
  /** Writes to one entity are sent in the order they were made. */
  entity: string;
  /** Such as `shipment.collected`. A type that ends in `.deleted` is a delete. */
  type: string;
  payload: Payload;
  /** The version that the user saw. Without it the server checks for no conflict. */
  entityVersion?: number;
  /** A natural key, such as an order number. Default: a random UUID. */
  id?: string;
  /** Ids of writes that must be sent before this one. */
  after?: string[];
  /** The app's own note, such as the row that shows the write. It is stored with the write, and never sent. */
  meta?: string;
}

/** Where the drain has got with a write. */
export type Status = "pending" | "in-flight" | "failed" | "conflicted";

interface Recorded extends Omit<Write, "id" | "after"> {
  /** The idempotency key. */
  id: string;
  /** Milliseconds since the epoch. For display only: order never depends on it. */
  createdAt: number;
}

/** A write that the server has not acknowledged. */
export interface UnsentWrite extends Recorded {
  /** What to show the user. */
  state: "pending" | "needs attention";
  status: Status;
  attempts: number;
  lastError?: string;
  conflict?: Conflict;
  /** The id of a failed or conflicted write that this one cannot pass. */
  heldBy?: string;
}

/** A write that the server has saved. */
export interface SentWrite extends Recorded, Receipt {
  state: "sent";
}

/** Proof that a write was saved. It says nothing about anyone being notified. */
export interface Receipt {
  receipt: string;
  /** The version of the entity that the write produced. */
  version: number;
  /** The server's time, in RFC 3339. */
  savedAt?: string;
}

/** A write that contradicts a newer one. The server's values stand until it is promoted. */
export interface Conflict {
  id: string;
  /** The version of the entity when the conflict arose. */
  version: number;
  fields: { field: string; server: Side; yours: Side }[];
}

export interface Side {
  value: Json;
  by: string;
  at: string;
}

/** One consistent view of the signed-in user's writes. */
export interface Snapshot {
  /** Oldest first. */
  unsent: UnsentWrite[];
  /** The latest 100, oldest first. */
  sent: SentWrite[];
  /** Queued payloads of all users, since they share the ceiling. */
  usedBytes: number;
  maxBytes: number;
  /** True from 80% of the ceiling. */
  nearFull: boolean;
  online: boolean;
  /** True from a 401 until there is a new token. */
  paused: boolean;
  /** Whether the browser has agreed not to evict the store. */
  persisted: boolean;
}
