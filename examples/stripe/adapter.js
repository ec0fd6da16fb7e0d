// The SDK makes the key and retries by itself. It is pointed at deadzone, and never reaches Stripe.
import { createInterface } from "node:readline";
import Stripe from "stripe";

const pending = new Set();
const attention = new Set();
let stripe;

const operations = {
  start({ url, token, timing }) {
    const { hostname: host, port } = new URL(url);
    stripe = new Stripe(token, { host, port, protocol: "http", timeout: timing.timeout_ms, telemetry: false });
    return { name: `stripe-node ${Stripe.PACKAGE_VERSION}` };
  },
  write({ write, entity, payload }) {
    pending.add(write);
    stripe.paymentIntents
      .create({ amount: 1400, currency: "eur", description: entity, metadata: payload })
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
