/** 6. Retry without end, under a deadline, whatever is not a rejection. */
export const mutationDefaults = ({ url, token, timing }) => ({
  gcTime: Number.POSITIVE_INFINITY,
  retry: (_, error) => !error.rejected,
  retryDelay: (failures, error) =>
    Math.max(error.waitMs || 0, Math.min(timing.retry_min_ms * 2 ** failures, timing.retry_max_ms)),
  async mutationFn({ key, body }) {
    const response = await fetch(`${url}/v1/mutations`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", "Idempotency-Key": key },
      body,
      signal: AbortSignal.timeout(timing.timeout_ms),
    });
    if (response.ok) return response.json();
    const { status, headers } = response;
    const after = headers.get("Retry-After");
    throw Object.assign(new Error(`the server answered ${status}`), {
      // These writes carry no version, so a 409 can only mean that the first attempt is still running.
      rejected: status < 500 && ![408, 409, 425, 429].includes(status),
      waitMs: after * 1000 || Date.parse(after) - Date.now(),
    });
  },
});
