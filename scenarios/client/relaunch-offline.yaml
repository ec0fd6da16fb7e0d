name: relaunch-offline
about: The app is launched with a queue and no signal, and the signal comes later.
subject: client
level: durable
start: {offline: true}
steps:
  - write: a
  - kill: client
  - launch: client
  - pause: 100ms
  - write: b
  - network: online
expect:
  a: {queued: true, applied: 1, status: sent}
  b: {queued: true, applied: 1, status: sent}
