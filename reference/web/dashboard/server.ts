// What the dashboard reads from the server. Reads are cached, never queued.

import type { Payload, SentWrite } from "../src/index.js";

export interface Entity {
  entity: string;
  version: number;
  fields: Payload;
  deleted: boolean;
  updatedAt: string;
  updatedBy: string;
}

export type Notification = "disabled" | "pending" | "delivered" | "failed" | "unknown";

export interface ServerState {
  entities: Entity[];
  /** By receipt. */
  notifications: Record<string, Notification>;
}

const cacheKey = "server state";

async function request<T>(path: string, init: RequestInit = {}): Promise<T> {
  const response = await fetch(path, { signal: AbortSignal.timeout(5000), redirect: "error", ...init });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.json();
}

export async function newToken(user: string, signal?: AbortSignal): Promise<string> {
  const init = { method: "POST", body: JSON.stringify({ user }), ...(signal && { signal }) };
  return (await request<{ token: string }>("/deadzone/token", init)).token;
}

/** Reads the shipments, and the notification of each sent write for which that is still open. */
export async function read(known: ServerState | undefined, sent: SentWrite[]): Promise<ServerState> {
  const entities = await request<Entity[]>("/v1/entities");
  const notifications: ServerState["notifications"] = {};
  for (const { receipt } of sent) notifications[receipt] = known?.notifications[receipt] ?? "pending";
  const open = sent.filter(({ receipt }) => notifications[receipt] === "pending");
  // Asked for by entity, since a receipt must stay out of URLs.
  for (const entity of new Set(open.map((write) => write.entity))) {
    const path = `/v1/mutations?${new URLSearchParams({ entity })}`;
    for (const record of await request<{ receipt: string; notification: Notification }[]>(path)) {
      notifications[record.receipt] = record.notification;
    }
  }
  return { entities, notifications };
}

// localStorage will do for a cache: losing it loses no write.
export function cached(): ServerState | undefined {
  try {
    return JSON.parse(localStorage.getItem(cacheKey) ?? "");
  } catch {
    return undefined;
  }
}

export function cache(state: ServerState): void {
  localStorage.setItem(cacheKey, JSON.stringify(state));
}
