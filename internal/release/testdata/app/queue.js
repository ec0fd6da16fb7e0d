// The queue that the manual's adapter page wraps. It is retry-safe and no more.
export async function openQueue({ url, token, timeoutMs }) {
  const writes = [];
  async function send(write, body, key) {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json", "Idempotency-Key": key };
    const request = { method: "POST", headers, body, signal: AbortSignal.timeout(timeoutMs) };
    const status = await fetch(`${url}/v1/mutations`, request).then(
      (reply) => reply.status,
      () => 0,
    );
    if (status === 201) write.state = "sent";
    else if (status === 422) write.state = "failed";
    else setTimeout(send, 50, write, body, key);
  }
  return {
    async add({ label, ...content }) {
      const write = { label, state: "waiting" };
      writes.push(write);
      send(write, JSON.stringify(content), crypto.randomUUID());
    },
    async labels(state) {
      return writes.filter((write) => write.state === state).map((write) => write.label);
    },
  };
}
