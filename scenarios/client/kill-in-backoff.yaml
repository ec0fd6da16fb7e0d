name: kill-in-backoff
about: The app is killed while it waits to retry.
subject: client
level: durable
start: {retry_ms: 400}
steps:
  - fault: {write: a, status: 503, times: always}
  - write: a
  - wait: {write: a, until: answered}
  - pause: 100ms
  - kill: client
  - heal
  - launch: client
