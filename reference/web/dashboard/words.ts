import type { Json, Write } from "../src/index.js";
import type { Notification } from "./server.js";
import { writeTypes } from "./shipments.js";

export const driver = "ana";

export const count = (n: number, thing: string) => `${n} ${thing}${n === 1 ? "" : "s"}`;

export const who = (user: string) => (user === driver ? "you" : user === "office" ? "the office" : user);

/** The time of day, with the date unless it is today. */
export function when(at: string | number): string {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "short", dateStyle: today ? undefined : "medium" });
}

export function intent({ type, payload }: Write): string {
  if (type === writeTypes.remove) return "Remove this stop";
  if (type === writeTypes.restore) return "Keep this stop";
  return `${count(Number(payload.crates), "crate")} collected`;
}

export function fieldValue(field: string, value: Json): string {
  if (field === "$deleted") return value ? "Removed" : "On the route";
  return field === "crates" ? count(Number(value), "crate") : `${field}: ${JSON.stringify(value)}`;
}

export const notified: Record<Notification, string> = {
  pending: "Not confirmed yet.",
  delivered: "Yes, the depot has been told.",
  failed: "No, the message was refused. Your record is safe.",
  unknown: "Not known: the depot did not answer. Your record is safe.",
  disabled: "No, messages to the depot are switched off.",
};
