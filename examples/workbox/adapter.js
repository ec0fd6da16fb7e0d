// The page only fetches. Its service worker, sw.js, queues each write for Background Sync to send.
await navigator.serviceWorker.register("sw.js");
if (!navigator.serviceWorker.controller) {
  await new Promise((resolve) => navigator.serviceWorker.addEventListener("controllerchange", resolve));
}

let session;

window.deadzone = {
  async start(request) {
    session = request;
    return { name: "workbox-background-sync" };
  },
  async write({ write, entity, type, payload }) {
    await fetch(`${session.url}/v1/mutations`, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${session.token}`,
        "Content-Type": "application/json",
        "Idempotency-Key": crypto.randomUUID(),
        "X-Label": write,
      },
      body: JSON.stringify({ entity, type, payload }),
    });
  },
  async status() {
    return { pending: await (await fetch("pending")).json() };
  },
};
