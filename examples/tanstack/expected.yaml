software: "@tanstack/query-core 5.109.0"
about: >
  Mutations with three retries and the key among their variables, persisted to IndexedDB by `persistQueryClient`
  and the async storage persister with their defaults, in Chromium.
needs: [node, npm, chromium]
install: npm ci && npm run build
run: [lost-ack, reject-then-accept, loading-bay, kill-in-flight, relaunch-offline, entity-order]
soak: [retry-safe, durable]
failures:
  reject-then-accept: &count
    rule: final
    design: true
    cause: A number in `retry` counts failures and never looks at the error (`retryer.ts`), so a 422 is sent again.
  rejection-survives: *count
  kill-in-flight: &paused
    rule: no-loss
    design: true
    cause: Only a paused mutation is persisted (`defaultShouldDehydrateMutation`). One that is in flight, or sleeping before a retry, is not paused.
  tab-closed-in-flight: *paused
  kill-in-backoff: *paused
  relaunch-offline: &throttle
    rule: no-loss
    design: true
    sometimes: true
    cause: "`mutate` does not wait for the persister, which saves at most once a second (`throttleTime`). The save that a new mutation sets off comes before it is paused, so it reaches the store a second later."
  kill-after-accept: *throttle
  entity-order:
    rule: order
    design: true
    cause: Mutations with no `scope` run side by side (`MutationCache.canRun`), so a retry lands after later writes.
  poison-write:
    rule: final
    design: true
    cause: A number in `retry` counts failures and never looks at the error (`retryer.ts`), so a 422 is sent again.
  flapping-link: &race
    rule: order
    design: true
    sometimes: true
    cause: Mutations with no `scope` run side by side (`MutationCache.canRun`), so a retry lands after later writes.
  backlog: *race
  retry-after-date:
    rule: paced
    design: true
    sometimes: true
    cause: It knows nothing of HTTP, and waits `retryDelay`, a second at first, whatever `Retry-After` says.
  long-outage:
    rule: drains
    design: true
    cause: It gives up after `retry` failures.
  blackhole: &deadline
    rule: drains
    design: true
    cause: A mutation has no deadline; the retryer waits for as long as `mutationFn` does.
  stalled-reply: *deadline
# Any outage can spend one of its four attempts, which is long-outage again.
explore:
  runs: 40
  without: [reject, retry-after-date, blackhole, stall-reply, same-entity, many-writes, kill-client, close-tab, crash-tab, long-run, offline, cut, reset, kill-server]
