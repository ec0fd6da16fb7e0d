export type OutboxErrorCode =
  | "invalid" // an option or a write is malformed
  | "full" // the queue is at its ceiling
  | "storage" // the browser could not read or write the store
  | "key-used" // the id belongs to a write with other content
  | "not-found" // the signed-in user has no such write
  | "wrong-status" // the write is not in a status that allows this
  | "too-late" // the write has left the device
  | "signed-out";

/** A refusal. The queue is as it was before the call. */
export class OutboxError extends Error {
  override readonly name = "OutboxError";
  readonly code: OutboxErrorCode;

  constructor(code: OutboxErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
