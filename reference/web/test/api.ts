import { EventEmitter, once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** One request, which hangs until the test answers it. */
export interface Attempt {
  path: string;
  key: string;
  token: string;
  body: string;
  json: { entity: string; payload: unknown; entityVersion?: number; ownVersions?: number[] };
  at: number;
  response: ServerResponse;
  /** Resolves when the client hangs up, or has its answer. */
  closed: Promise<unknown>;
  answer(status: number, body?: unknown, headers?: Record<string, string>): void;
  save(version?: number): void;
}

/** A real HTTP server on loopback that the test plays by hand. */
export async function startApi() {
  const seen: Attempt[] = [];
  const arrivals = new EventEmitter();
  let taken = 0;

  const server = createServer(async (request, response) => {
    response.setHeader("Access-Control-Allow-Origin", "*");
    response.setHeader("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key");
    if (request.method === "OPTIONS") return void response.end();
    const closed = once(response, "close");
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const attempt: Attempt = {
      path: request.url ?? "",
      key: String(request.headers["idempotency-key"]).replaceAll('"', ""),
      token: String(request.headers.authorization).replace("Bearer ", ""),
      body,
      json: JSON.parse(body),
      at: performance.now(),
      response,
      closed,
      answer(status, reply = {}, headers = {}) {
        response.writeHead(status, headers).end(typeof reply === "string" ? reply : JSON.stringify(reply));
      },
      save(version = 1) {
        attempt.answer(201, { receipt: `receipt-${attempt.key}`, entity: attempt.json.entity, version });
      },
    };
    seen.push(attempt);
    arrivals.emit("attempt");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    seen,
    async next(): Promise<Attempt> {
      const index = taken++;
      while (!seen[index]) await once(arrivals, "attempt");
      return seen[index];
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}

export const conflictReply = {
  type: "https://example.com/problems/conflict",
  title: "Conflict",
  conflict: {
    id: "c/1",
    version: 2,
    fields: [{ field: "crates", server: { value: 12, by: "office", at: "" }, yours: { value: 14, by: "ana", at: "" } }],
  },
};
