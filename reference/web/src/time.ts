// Every wait is a timer, never a date, so a jump of the wall clock changes none of them.

import type { Settings } from "./options.js";

/** Resolves after `ms`, or as soon as the signal aborts. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
    if (signal.aborted) end();
  });
}

/** Rejects once `ms` have passed or the signal aborts, even if `work` ignores the signal that it is given. */
export async function withDeadline<T>(
  ms: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const over = new AbortController();
  const deadline = sleep(ms, AbortSignal.any([signal, over.signal])).then(() => {
    throw signal.aborted ? signal.reason : new Error(`no complete reply within ${ms} ms`);
  });
  try {
    return await Promise.race([deadline, work(over.signal)]);
  } finally {
    over.abort();
  }
}

/** How long to wait after this many failures in a row: exponential, with jitter, never under the minimum. */
export function backoff(failures: number, { retryMinMs, retryMaxMs }: Settings): number {
  const longest = Math.min(retryMaxMs, retryMinMs * 2 ** failures);
  const shortest = Math.max(retryMinMs, longest / 2);
  return Math.ceil(shortest + Math.random() * (longest - shortest));
}

/** A wake-up that is not lost when it comes while nobody is waiting. */
export class Bell {
  #rung = new AbortController();

  ring(): void {
    this.#rung.abort();
  }

  /** Resolves when the bell has rung since the last wait, after `ms`, or when the signal aborts. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    await sleep(ms, AbortSignal.any([signal, this.#rung.signal]));
    this.#rung = new AbortController();
  }
}
