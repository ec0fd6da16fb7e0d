name: kill-while-offline
about: A write has waited offline for a while when the app is killed.
subject: client
level: durable
start: {offline: true}
steps:
  - write: a
  - pause: 4s
  - kill: client
  - launch: client
  - network: online
expect:
  a: {queued: true, applied: 1, status: sent}
