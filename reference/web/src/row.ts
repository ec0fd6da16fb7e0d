// A write as it is stored, and the rules for changing it. Nothing here does I/O.

import { messageOf, OutboxError } from "./errors.js";
import type { Conflict, Payload, Status, UnsentWrite, Write } from "./types.js";

export interface Row {
  /** The place in the queue. Unlike the id, it survives an edit. */
  seq: number;
  id: string;
  user: string;
  entity: string;
  type: string;
  /** JSON text. */
  payload: string;
  bytes: number;
  checksum: number;
  entityVersion?: number;
  meta?: string;
  createdAt: number;
  status: Status;
  attempts: number;
  lastError?: string;
  conflict?: Conflict;
  /** The seq of each write that this one depends on, until that one is sent. */
  waitsFor: number[];
  /** 1 when nothing stands between the write and an attempt. IndexedDB cannot index a boolean. */
  ready: 0 | 1;
  /** Fixed before the first attempt, so that every attempt of a key is the same. */
  request?: { path: string; body: string };
  /** Set between a failed attempt and the next. */
  rest?: { since: number; retryAfterMs: number };
}

const moves = {
  send: { from: ["pending"], to: "in-flight" },
  requeue: { from: ["in-flight"], to: "pending" },
  reject: { from: ["in-flight"], to: "failed" },
  conflict: { from: ["in-flight"], to: "conflicted" },
  abandon: { from: ["pending", "failed"], to: "failed" },
  retry: { from: ["failed"], to: "pending" },
  edit: { from: ["failed", "conflicted"], to: "pending" },
  promote: { from: ["conflicted"], to: "pending" },
} satisfies Record<string, { from: Status[]; to: Status }>;

/** The state machine: the only way that a sound row changes status. */
export function move(row: Row, event: keyof typeof moves, changes: Partial<Row> = {}): Row {
  const { from, to }: { from: Status[]; to: Status } = moves[event];
  if (!from.includes(row.status)) {
    throw new OutboxError("wrong-status", `cannot ${event} write ${row.id}: it is ${row.status}`);
  }
  return { ...row, rest: undefined, ...changes, status: to, ready: 0 };
}

export function needsUser(row: Row): boolean {
  return row.status === "failed" || row.status === "conflicted";
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

const keyPattern = /^[!#-[\]-~]{1,255}$/;
// This bounds the parts of a write that the ceiling does not count.
const longestText = 4096;
const isText = (value: unknown) => typeof value === "string" && value !== "";
const isCount = (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0;

export type Content = Pick<Row, "id" | "entity" | "type" | "payload" | "bytes" | "checksum" | "entityVersion" | "meta">;

/** Checks a write and copies it, so that the caller's later changes cannot reach the queue. */
export function contentOf(write: Write): Content {
  const { id = crypto.randomUUID(), entity, type, entityVersion, meta } = write;
  const invalid = (why: string) => new OutboxError("invalid", why);
  if (!isText(entity)) throw invalid("a write needs an entity");
  if (!isText(type)) throw invalid("a write needs a type");
  if (meta !== undefined && typeof meta !== "string") throw invalid("meta must be a string");
  if (Math.max(entity.length, type.length, meta?.length ?? 0) > longestText) {
    throw invalid(`entity, type and meta hold at most ${longestText} characters each`);
  }
  if (!isText(id) || !keyPattern.test(id))
    throw invalid("id must be 1 to 255 visible ASCII characters, with no quote or backslash");
  if (entityVersion !== undefined && !isCount(entityVersion)) throw invalid("entityVersion must be a whole number");
  if (!isObject(write.payload)) throw invalid("payload must be a JSON object");
  try {
    const payload = JSON.stringify(write.payload, refuseLossy);
    const content = { id, entity, type, payload, bytes: new TextEncoder().encode(payload).length, entityVersion, meta };
    return { ...content, checksum: checksumOf(content) };
  } catch (error) {
    throw invalid(`payload is not JSON: ${messageOf(error)}`);
  }
}

/** JSON.stringify would turn NaN into null and a Map or a File into {}, without a word. */
function refuseLossy(field: string, value: unknown): unknown {
  const plain = value == null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  if (plain || Array.isArray(value) || isObject(value)) return value;
  throw new Error(`field ${JSON.stringify(field)} holds ${String(value)}`);
}

/** FNV-1a over what the user asked for. Web Crypto is asynchronous, which would end a transaction. */
function checksumOf({ entity, type, payload, entityVersion }: Omit<Content, "checksum">): number {
  const text = JSON.stringify([entity, type, entityVersion]) + payload;
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash;
}

export function isDamaged(row: Row): boolean {
  const sound =
    row.checksum === checksumOf(row) &&
    keyPattern.test(row.id ?? "") &&
    isCount(row.attempts) &&
    Array.isArray(row.waitsFor) &&
    ["pending", "in-flight", "failed", "conflicted"].includes(row.status) &&
    (!row.request || (isText(row.request.path) && parseObject(row.request.body)));
  return !sound;
}

/** A damaged row becomes a failed one, which the user can edit or discard while the rest go on. */
export function checked(row: Row): Row {
  if (!isDamaged(row)) return row;
  const waitsFor = Array.isArray(row.waitsFor) ? row.waitsFor : [];
  return { ...row, waitsFor, ready: 0, rest: undefined, status: "failed", lastError: "the stored record is damaged" };
}

/** What the user sees of one user's rows, which come oldest first. */
export function present(rows: Row[]): UnsentWrite[] {
  const stuckSeqs = new Map<number, string>();
  const stuckEntities = new Map<string, string>();
  return rows.map(checked).map((row) => {
    const { id, entity, type, entityVersion, meta, createdAt, status, attempts, lastError, conflict } = row;
    const heldBy = stuckEntities.get(entity) ?? row.waitsFor.map((seq) => stuckSeqs.get(seq)).find(Boolean);
    const cause = heldBy ?? (needsUser(row) ? id : undefined);
    if (cause) {
      stuckSeqs.set(row.seq, cause);
      stuckEntities.set(entity, cause);
    }
    const payload = (parseObject(row.payload) ?? {}) as Payload;
    const state = needsUser(row) ? "needs attention" : "pending";
    const written = { id, entity, type, payload, entityVersion, meta, createdAt };
    return { ...written, state, status, attempts, lastError, conflict, heldBy };
  });
}
