import { OutboxError } from "./errors.js";
import type { Settings } from "./options.js";
import { backoff, sleep, withDeadline } from "./time.js";

/** One user and their token. A write is only ever sent with the session of the user who made it. */
export class Session {
  readonly user: string;
  #token: string;
  #expired = false;
  /** Refreshes since the server last accepted a token. */
  #refreshes = 0;

  constructor(user: string, token: string) {
    if (typeof user !== "string" || user === "") throw new OutboxError("invalid", "signIn needs a user");
    this.user = user;
    this.#token = usable(token);
  }

  get token(): string {
    return this.#token;
  }

  get expired(): boolean {
    return this.#expired;
  }

  accepted(): void {
    this.#refreshes = 0;
  }

  /** A late 401 for a token that has been replaced says nothing about the new one. */
  refused(token: string): void {
    if (token === this.#token) this.#expired = true;
  }

  /** Tries once for a new token. It backs off first if the last try failed, or gave a token that was no better. */
  async refresh(getToken: NonNullable<Settings["refresh"]>, settings: Settings, stop: AbortSignal): Promise<void> {
    if (this.#refreshes > 0) await sleep(backoff(this.#refreshes, settings), stop);
    this.#refreshes++;
    try {
      this.#token = usable(await withDeadline(settings.timeoutMs, stop, (signal) => getToken(this.user, signal)));
      this.#expired = false;
    } catch (error) {
      if (!stop.aborted) settings.onError(error);
    }
  }
}

function usable(token: string): string {
  if (typeof token === "string" && /^[!-~]+$/.test(token)) return token;
  throw new OutboxError("invalid", "a token must be printable ASCII, with no spaces");
}
