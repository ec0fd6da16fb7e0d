// Everything that knows the server's API. To speak to another server, change this file.

import { messageOf } from "./errors.js";
import type { Settings } from "./options.js";
import { type OwnVersions, rebase } from "./rebase.js";
import { isObject, parseObject, type Row } from "./row.js";
import { withDeadline } from "./time.js";
import type { Conflict, Receipt } from "./types.js";

type Request = NonNullable<Row["request"]>;

export type Outcome =
  | { kind: "sent"; receipt: Receipt }
  | { kind: "retry"; error: string; answered: boolean; retryAfterMs: number }
  | { kind: "unauthorized"; error: string }
  | { kind: "rejected"; error: string }
  | { kind: "conflict"; error: string; conflict: Conflict };

// A mistaken header must not park a write for good.
const longestRetryAfterMs = 3_600_000;

export function mutation({ entity, type, payload, entityVersion }: Row, own: OwnVersions): Request {
  const versions = entityVersion === undefined ? {} : rebase(entityVersion, own);
  return { path: "/v1/mutations", body: JSON.stringify({ entity, type, payload: JSON.parse(payload), ...versions }) };
}

export function promotion(conflict: Conflict): Request {
  return { path: `/v1/conflicts/${encodeURIComponent(conflict.id)}/promote`, body: "{}" };
}

/** Makes one attempt. It never throws: whatever goes wrong, the write is not known to be saved. */
export async function send(
  { id, entity, request }: Pick<Row, "id" | "entity"> & { request: Request },
  token: string,
  { url, timeoutMs }: Settings,
  stop: AbortSignal,
): Promise<Outcome> {
  let response: Response | undefined;
  try {
    return await withDeadline(timeoutMs, stop, async (signal) => {
      response = await fetch(url + request.path, {
        method: "POST",
        headers: {
          Authorization: `Bearer ${token}`,
          "Content-Type": "application/json",
          "Idempotency-Key": `"${id}"`,
        },
        body: request.body,
        // A redirect is a captive portal's doing, and following it would hand over the write.
        redirect: "manual",
        signal,
      });
      if (response.status === 401) return { kind: "unauthorized", error: "401: the token has expired" };
      return classify(entity, response, await response.text());
    });
  } catch (error) {
    return retry(messageOf(error), response);
  }
}

function classify(entity: string, response: Response, text: string): Outcome {
  const { status } = response;
  const body = parseObject(text) ?? {};
  if (status < 400) {
    const { receipt, version, savedAt } = body;
    if (response.ok && typeof receipt === "string" && receipt && body.entity === entity && isVersion(version)) {
      return {
        kind: "sent",
        receipt: { receipt, version, savedAt: typeof savedAt === "string" ? savedAt : undefined },
      };
    }
    return retry(`${status || "a redirect"}: the reply is not a receipt`, response);
  }

  const reason = [body.detail, body.title].find((words) => typeof words === "string" && words) ?? "no reason given";
  const error = `${status}: ${reason}`.slice(0, 500);
  if (status >= 500 || [408, 425, 429].includes(status)) return retry(error, response);
  if (status === 409) {
    const type = String(body.type);
    // A cut can look like a whole reply, even an empty one, and a 409's meaning is in the part that is missing.
    const cut = !parseObject(text) && /^\s*(\{|$)/.test(text);
    if (type.endsWith("/in-flight") || cut) return retry(error, response);
    if (type.endsWith("/conflict") && isConflict(body.conflict)) {
      return { kind: "conflict", error, conflict: body.conflict };
    }
  }
  return { kind: "rejected", error };
}

function retry(error: string, response: Response | undefined): Outcome {
  return { kind: "retry", error, answered: !!response, retryAfterMs: response ? retryAfterMs(response.headers) : 0 };
}

/** A date is measured against the server's own clock where the reply shows it, since ours may be wrong. */
export function retryAfterMs(headers: Headers): number {
  const value = headers.get("Retry-After") ?? "";
  const ms = /^\d+$/.test(value)
    ? Number(value) * 1000
    : httpDate(value) - (httpDate(headers.get("Date") ?? "") || Date.now());
  return ms > 0 ? Math.min(ms, longestRetryAfterMs) : 0;
}

/** Date.parse alone finds a date in "1.5", and reads the form that has no zone as local time. */
function httpDate(text: string): number {
  return /\d\d:\d\d:\d\d/.test(text) ? Date.parse(text.replace(/( GMT)?$/, " GMT")) : Number.NaN;
}

function isVersion(value: unknown): value is number {
  return Number.isSafeInteger(value);
}

function isConflict(value: unknown): value is Conflict {
  return (
    isObject(value) &&
    typeof value.id === "string" &&
    Array.isArray(value.fields) &&
    value.fields.every((field) => isObject(field) && isObject(field.server) && isObject(field.yours))
  );
}
