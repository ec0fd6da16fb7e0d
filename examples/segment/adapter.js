// The SDK batches events and gives each a messageId. It is pointed at deadzone, and never reaches Segment.
import { createInterface } from "node:readline";
import { Analytics } from "@segment/analytics-node";

const pending = new Set();
const attention = new Set();
let analytics;

const operations = {
  start({ url, token, timing }) {
    analytics = new Analytics({
      host: url,
      writeKey: token,
      flushInterval: 100,
      httpRequestTimeout: timing.timeout_ms,
    });
    return { name: `analytics-node ${analytics.VERSION}` };
  },
  write({ write, entity, type, payload }) {
    pending.add(write);
    analytics.track({ userId: entity, event: type, properties: payload }, (error) => {
      pending.delete(write);
      if (error) attention.add(write);
    });
  },
  status: () => ({ pending: [...pending], attention: [...attention] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ re: request.seq, ...operations[request.op](request) }));
}
process.exit();
