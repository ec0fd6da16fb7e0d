// Keeps the dashboard's own files, so that it starts with no network. It never touches the API.

declare const self: ServiceWorkerGlobalScope;

const files = ["./", "main.js", "main.css"];

// addAll stores all the files or none, so a link that drops midway cannot mix two releases.
const update = async () => (await caches.open("dashboard")).addAll(files);

self.addEventListener("install", (event) => event.waitUntil(update()));

self.addEventListener("fetch", (event) => {
  const { request } = event;
  const path = new URL(request.url).pathname;
  if (request.method !== "GET" || !files.some((file) => new URL(file, self.location.href).pathname === path)) return;
  // The cache goes first: on a bad link, a request hangs more often than it fails.
  event.respondWith(caches.match(path).then((cached) => cached ?? fetch(request)));
  if (request.mode === "navigate") event.waitUntil(update().catch(() => "offline: the cached files stay"));
});

export type {};
