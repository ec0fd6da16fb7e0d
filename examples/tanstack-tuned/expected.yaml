software: "@tanstack/query-core 5.109.0, tuned"
about: >
  The same library with a scope for each entity, endless retry under a deadline, every unfinished mutation
  persisted and resumed, and a write accepted only once it is stored.
needs: [node, npm, chromium]
install: npm ci && npm run build
run: [lost-ack, reject-then-accept, loading-bay, kill-in-flight, relaunch-offline, entity-order]
soak: [retry-safe, durable]
explore:
  runs: 60
