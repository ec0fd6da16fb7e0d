import { Queue } from "workbox-background-sync";

const labelOf = (request) => request.headers.get("X-Label");
const queued = async () => (await queue.getAll()).map(({ request }) => labelOf(request));

// A request is out of the queue while it is replayed, so the queue alone would show it as sent.
let replaying = [];
const queue = new Queue("writes", {
  async onSync() {
    replaying.push(...(await queued()));
    await queue.replayRequests().finally(() => {
      replaying = [];
    });
  },
});

async function accept(request) {
  replaying.push(labelOf(request));
  await queue.pushRequest({ request });
  return new Response(null, { status: 202 });
}

async function pending() {
  return Response.json([...new Set([...replaying, ...(await queued())])]);
}

self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));
self.addEventListener("fetch", (event) => {
  if (event.request.method === "POST") event.respondWith(accept(event.request));
  else if (event.request.url.endsWith("/pending")) event.respondWith(pending());
});
