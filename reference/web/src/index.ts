export { OutboxError, type OutboxErrorCode } from "./errors.js";
export type { Options } from "./options.js";
export { Outbox } from "./outbox.js";
export type * from "./types.js";
