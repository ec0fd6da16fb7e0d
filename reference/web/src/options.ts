import { OutboxError } from "./errors.js";

export interface Options {
  /** Writes go to `{url}/v1/mutations`. */
  url: string;
  /** The IndexedDB database. Tabs that use one name share one queue. Default: "outbox". */
  name?: string;
  /** Gets a new token after a 401, and is retried if it fails. Without it, the queue waits for `signIn`. */
  refresh?: (user: string, signal: AbortSignal) => Promise<string>;
  /** Default: `navigator.onLine`. The browser's events and `setOnline` change it. */
  online?: boolean;
  /** The ceiling for queued payloads. Default: 5 MB. */
  maxBytes?: number;
  /** How many entities are sent side by side. Default: 8. */
  concurrency?: number;
  /** The first backoff. Default: 1 s. */
  retryMinMs?: number;
  /** The longest backoff. Default: 60 s. */
  retryMaxMs?: number;
  /** The deadline for an attempt, the reply's body included. Default: 30 s. */
  timeoutMs?: number;
  /** How often an idle queue is looked at. Default: 30 s. */
  pollMs?: number;
  /** How long a frozen tab keeps the drain. Default: 10 s. */
  leaseMs?: number;
  /** Told of background trouble, which is retried: the store failing, or a refresh. Default: `console.error`. */
  onError?: (error: unknown) => void;
}

export type Settings = Required<Omit<Options, "refresh" | "online">> & Pick<Options, "refresh">;

// setTimeout fires at once when given more.
const largestSetting = 2 ** 31 - 1;

export function settingsFrom(options: Options): Settings {
  const positive = (name: keyof Options, fallback: number): number => {
    const value = options[name] ?? fallback;
    if (typeof value !== "number" || !Number.isInteger(value) || value < 1 || value > largestSetting) {
      throw new OutboxError("invalid", `${name} must be a whole number from 1 to ${largestSetting}, not ${value}`);
    }
    return value;
  };
  if (!/^https?:\/\/[^?#@]+$/.test(options.url) || !URL.canParse(options.url)) {
    throw new OutboxError("invalid", "url must be an absolute http or https URL, with no credentials or query");
  }
  const settings = {
    url: options.url.replace(/\/$/, ""),
    name: options.name ?? "outbox",
    refresh: options.refresh,
    maxBytes: positive("maxBytes", 5_000_000),
    concurrency: positive("concurrency", 8),
    retryMinMs: positive("retryMinMs", 1_000),
    retryMaxMs: positive("retryMaxMs", 60_000),
    timeoutMs: positive("timeoutMs", 30_000),
    pollMs: positive("pollMs", 30_000),
    leaseMs: positive("leaseMs", 10_000),
    onError: options.onError ?? console.error,
  };
  if (settings.retryMinMs > settings.retryMaxMs) {
    throw new OutboxError("invalid", `retryMinMs (${settings.retryMinMs}) exceeds retryMaxMs (${settings.retryMaxMs})`);
  }
  return settings;
}
