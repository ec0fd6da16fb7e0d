// A durable queue: one file for each write, sent oldest first until the server gives a receipt.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export class Outbox {
  #config;
  #writes;
  #wake = () => {};

  constructor(config) {
    this.#config = config;
    this.#writes = fs
      .readdirSync(config.dir)
      .filter((name) => name.endsWith(".json"))
      .map((name) => JSON.parse(fs.readFileSync(path.join(config.dir, name), "utf8")))
      .sort((a, b) => a.number - b.number);
    this.#drain();
  }

  // The key and the body are fixed here, so every attempt is the same, even after a restart.
  append(label, content) {
    const number = (this.#writes.at(-1)?.number ?? 0) + 1;
    const write = { number, label, key: randomUUID(), body: JSON.stringify(content), state: "pending" };
    this.#save(write);
    this.#writes.push(write);
    this.#wake();
  }

  labels(state) {
    return this.#writes.filter((write) => write.state === state).map((write) => write.label);
  }

  setOnline(online) {
    this.#config.online = online;
    this.#wake();
  }

  #file(write) {
    return path.join(this.#config.dir, `${write.number}.json`);
  }

  // A rename is atomic, so a kill leaves the whole write or none of it.
  #save(write) {
    const file = this.#file(write);
    fs.writeFileSync(`${file}.new`, JSON.stringify(write), { flush: true });
    fs.renameSync(`${file}.new`, file);
  }

  async #drain() {
    const { retry_min_ms: shortest, retry_max_ms: longest } = this.#config.timing;
    for (let failures = 0; ; ) {
      const write = this.#config.online && this.#writes.find(({ state }) => state === "pending");
      if (!write) {
        await new Promise((resolve) => (this.#wake = resolve));
        continue;
      }
      const { outcome, waitMs = 0 } = await this.#attempt(write).catch((error) => {
        console.error(`${write.label}: ${error.cause ?? error}`);
        return { outcome: "retry" };
      });
      if (outcome === "retry") {
        const backoff = Math.min(longest, shortest * 2 ** Math.min(failures++, 20) * (1 + Math.random()));
        await sleep(Math.max(backoff, waitMs));
        continue;
      }
      failures = 0;
      if (outcome === "sent") {
        fs.unlinkSync(this.#file(write));
        this.#writes.splice(this.#writes.indexOf(write), 1);
      } else {
        write.state = "rejected";
        this.#save(write);
      }
    }
  }

  async #attempt({ key, body }) {
    const { url, user, token, tokenURL } = this.#config;
    const reply = await this.#post(`${url}/v1/mutations`, body, {
      Authorization: `Bearer ${token}`,
      "Idempotency-Key": key,
    });
    const { status, json } = reply;
    // A Wi-Fi sign-in page answers 200 too, so only a receipt counts.
    if (status < 300 && json?.receipt) return { outcome: "sent" };
    if (status === 401) {
      this.#config.token = (await this.#post(tokenURL, JSON.stringify({ user }))).json?.token ?? token;
    }
    const inFlight = status === 409 && json?.type?.endsWith("/in-flight");
    if (status >= 400 && status < 500 && ![401, 408, 425, 429].includes(status) && !inFlight)
      return { outcome: "rejected" };
    return { outcome: "retry", waitMs: retryAfterMs(reply.headers.get("Retry-After") ?? "") };
  }

  // The deadline covers the reply's body as well as its headers.
  async #post(url, body, headers) {
    const reply = await fetch(url, {
      method: "POST",
      body,
      headers: { "Content-Type": "application/json", ...headers },
      redirect: "manual",
      signal: AbortSignal.timeout(this.#config.timing.timeout_ms),
    });
    const text = await reply.text();
    const json = reply.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : undefined;
    return { status: reply.status, headers: reply.headers, json };
  }
}

function retryAfterMs(value) {
  return (/^\d+$/.test(value) ? value * 1000 : Date.parse(value) - Date.now()) || 0;
}
