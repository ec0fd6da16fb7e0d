software: workbox-background-sync 7.4.1
about: >
  A service worker puts every write in a `Queue`, with its key, and Chromium's Background Sync sends it
  with `replayRequests`.
needs: [node, npm, chromium]
install: npm ci && npm run build
run: [lost-ack, server-errors, loading-bay, kill-in-flight, relaunch-offline, tab-closed-in-flight]
soak: [retry-safe, durable]
failures:
  server-errors: &reply
    rule: no-loss
    design: true
    cause: "`Queue.replayRequests` puts a request back only if `fetch` throws. Any reply at all, a 503 or a 422 as much as a 201, ends it."
  captive-portal: *reply
  portal-redirect: *reply
  rate-limit: *reply
  retry-after-date: *reply
  retry-after-junk: *reply
  request-timeout: *reply
  reject-then-accept: *reply
  rejection-survives: *reply
  poison-write: *reply
  entity-order: *reply
  long-outage: *reply
  kill-in-backoff: *reply
  in-flight-409:
    rule: honest
    design: true
    cause: "`Queue.replayRequests` puts a request back only if `fetch` throws. Any reply at all, a 503 or a 422 as much as a 201, ends it."
  kill-in-flight:
    rule: no-loss
    cause: "`Queue.replayRequests` deletes a request from IndexedDB (`shiftRequest`) before it sends it. A closed tab does no harm, since the worker lives on."
  blackhole:
    rule: drains
    cause: "`Queue.replayRequests` gives `fetch` no deadline, so the queue waits until the browser ends the sync event."
  tab-crashed-in-flight:
    rule: no-loss
    found: true
    cause: Chromium runs the service worker in the renderer of the page, so a crash of the tab ends both. The request that `shiftRequest` had taken out of IndexedDB is gone.
explore:
  runs: 60
  without: ["408", "425", "429", "500", "503", retry-after, retry-after-503, retry-after-date, retry-after-junk, in-flight, portal, portal-redirect, reject, blackhole, kill-client, crash-tab]
