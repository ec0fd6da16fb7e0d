// ky retries a request in memory. Each call gets a key, which its retries keep.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import ky from "ky";

const pending = new Set();
const attention = new Set();
let api;

const operations = {
  start({ url, token, timing }) {
    api = ky.create({
      prefixUrl: url,
      headers: { Authorization: `Bearer ${token}` },
      timeout: timing.timeout_ms,
      retry: { methods: ["post"], limit: 5, retryOnTimeout: true, backoffLimit: timing.retry_max_ms },
    });
    return { name: "ky" };
  },
  write({ write, entity, type, payload }) {
    pending.add(write);
    api
      .post("v1/mutations", { json: { entity, type, payload }, headers: { "Idempotency-Key": randomUUID() } })
      .json()
      .catch(() => attention.add(write))
      .finally(() => pending.delete(write));
  },
  status: () => ({ pending: [...pending], attention: [...attention] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ re: request.seq, ...operations[request.op](request) }));
}
process.exit();
