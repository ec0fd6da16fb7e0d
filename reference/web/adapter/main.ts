// The browser adapter of the reference web outbox. docs/adapter.md describes the operations.

import { messageOf } from "../src/errors.js";
import { Outbox, type Payload, type UnsentWrite } from "../src/index.js";

interface Start {
  url: string;
  dir?: string;
  user: string;
  token: string;
  token_url: string;
  online?: boolean;
  cap_bytes?: number;
  timing: { retry_min_ms: number; retry_max_ms: number; timeout_ms: number; poll_ms?: number; lease_ms?: number };
}

interface Write {
  write: string;
  entity: string;
  type: string;
  payload?: Payload;
  version?: number;
  after?: string[];
  delete?: boolean;
}

let outbox: Outbox | undefined;

function started(): Outbox {
  if (!outbox) throw new Error("start has not been called");
  return outbox;
}

async function unsentAs(labels: string[]): Promise<string[]> {
  const { unsent } = await started().snapshot();
  return unsent.filter(({ meta }) => meta !== undefined && labels.includes(meta)).map(({ id }) => id);
}

const operations = {
  async start({ url, dir, user, token, token_url, online, cap_bytes, timing }: Start) {
    await outbox?.close();
    outbox = await Outbox.open({
      url,
      name: dir || undefined,
      online,
      maxBytes: cap_bytes || undefined,
      retryMinMs: timing.retry_min_ms,
      retryMaxMs: timing.retry_max_ms,
      timeoutMs: timing.timeout_ms,
      pollMs: timing.poll_ms || undefined,
      leaseMs: timing.lease_ms || 1000,
      async refresh(user, signal) {
        const headers = { "Content-Type": "application/json" };
        const response = await fetch(token_url, { method: "POST", headers, body: JSON.stringify({ user }), signal });
        if (!response.ok) throw new Error(`the token request got ${response.status}`);
        return (await response.json()).token;
      },
    });
    outbox.signIn(user, token);
    return {
      name: "deadzone reference web outbox",
      can: ["network", "auth", "users", "shared", "conflicts", "depends", "delete", "cap", "clock"],
    };
  },

  async write({ write: label, entity, type, payload = {}, version, after, delete: deletes }: Write) {
    await started().append({
      meta: label,
      entity,
      type: deletes && !type.endsWith(".deleted") ? `${type}.deleted` : type,
      payload,
      entityVersion: version,
      // A label that is no longer queued has been sent, and holds nothing up.
      after: after && (await unsentAs(after)),
    });
  },

  async status() {
    const { unsent, nearFull } = await started().snapshot();
    const labels = (state: UnsentWrite["state"]) => unsent.filter((w) => w.state === state).map((w) => w.meta);
    const conflicts = unsent.flatMap(({ meta, conflict }) =>
      (conflict?.fields ?? []).map((f) => ({
        write: meta,
        field: f.field,
        mine: f.yours.value,
        theirs: f.server.value,
      })),
    );
    return { pending: labels("pending"), attention: labels("needs attention"), conflicts, near_cap: nearFull };
  },

  async network({ online }: { online: boolean }) {
    started().setOnline(online);
  },

  async signin({ user, token }: { user: string; token: string }) {
    started().signIn(user, token);
  },

  async undo({ write }: { write: string }) {
    const id = (await unsentAs([write])).at(-1);
    if (!id) throw new Error(`write ${write} is not in the queue`);
    await started().undo(id);
  },

  // The driver shifts the page's own Date, which is the only wall clock that the outbox reads.
  async clock() {},
};

/** Gives an operation the shape of a reply: `re`, and `error` for a refusal. */
function answering(operation: (request: never) => Promise<unknown>) {
  return async (request: { seq?: number } = {}) => {
    try {
      return Object.assign({ re: request.seq }, await operation(request as never));
    } catch (error) {
      return { re: request.seq, error: messageOf(error) };
    }
  };
}

Object.assign(window, {
  deadzone: Object.fromEntries(Object.entries(operations).map(([op, operation]) => [op, answering(operation)])),
});
