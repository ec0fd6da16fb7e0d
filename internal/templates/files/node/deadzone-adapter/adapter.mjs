// Connects deadzone to a client, with one line of JSON each way. Put your own client in place of Outbox.
import { createInterface } from "node:readline";
import { Outbox } from "./outbox.mjs";

let outbox;

const operations = {
  start({ dir, url, user, token, token_url: tokenURL, online, timing }) {
    outbox = new Outbox({ dir, url, user, token, tokenURL, online, timing });
    return { name: "starter outbox", can: ["auth", "network"] };
  },
  // Return at the moment the user would be told that the write is accepted.
  write: ({ write, entity, type, payload }) => outbox.append(write, { entity, type, payload }),
  status: () => ({ pending: outbox.labels("pending"), attention: outbox.labels("rejected") }),
  network: ({ online }) => outbox.setOnline(online),
};

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  let reply;
  try {
    reply = await operations[request.op](request);
  } catch (error) {
    reply = { error: String(error) };
  }
  console.log(JSON.stringify({ re: request.seq, ...reply }));
}
process.exit();
