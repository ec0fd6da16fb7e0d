import type { Payload, SentWrite, Snapshot, UnsentWrite } from "../src/index.js";
import type { Notification, ServerState } from "./server.js";

export const writeTypes = { collect: "shipment.collected", remove: "shipment.deleted", restore: "shipment.restored" };

/** A shipment as the driver sees it: the server's record, with her own writes laid over it. */
export interface Shipment {
  entity: string;
  /** The last version read. The outbox moves a write past her own later ones. */
  version: number;
  name: string;
  where: string;
  note?: string;
  crates: number;
  collected: boolean;
  updated: { at: string; by: string };
  unsent: UnsentWrite[];
  /** The write that needs attention. */
  stuck?: UnsentWrite;
  /** A delete that the server has not confirmed. */
  removal?: UnsentWrite;
  lastSent?: SentWrite & { notification: Notification };
}

export function shipmentsOf(server: ServerState, snapshot: Snapshot, user: string): Shipment[] {
  return server.entities.flatMap(({ entity, version, ...record }) => {
    const sent = snapshot.sent.filter((write) => write.entity === entity);
    const unsent = snapshot.unsent.filter((write) => write.entity === entity);
    const sentSinceRead = sent.filter((write) => write.version > version);
    const pending = unsent.filter((write) => write.state === "pending");

    const newest = sentSinceRead.at(-1);
    const deleted = newest ? newest.type === writeTypes.remove : record.deleted;
    if (deleted && unsent.length === 0) return [];

    const fields: Payload = Object.assign({}, record.fields, ...[...sentSinceRead, ...pending].map((w) => w.payload));
    const [lastSent, lastPending] = [sent.at(-1), pending.at(-1)];
    return {
      entity,
      version,
      name: String(fields.name ?? entity),
      where: [fields.place, fields.window].filter(Boolean).join(" · "),
      note: fields.note ? String(fields.note) : undefined,
      crates: Number(fields.crates ?? 0),
      collected: fields.collected === true,
      updated: newest?.savedAt ? { at: newest.savedAt, by: user } : { at: record.updatedAt, by: record.updatedBy },
      unsent,
      stuck: unsent.find((write) => write.state === "needs attention"),
      removal: lastPending?.type === writeTypes.remove ? lastPending : undefined,
      lastSent: lastSent && { ...lastSent, notification: server.notifications[lastSent.receipt] ?? "pending" },
    };
  });
}
