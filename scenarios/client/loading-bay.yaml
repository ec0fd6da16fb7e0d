name: loading-bay
about: The user makes a write with no signal, and the signal comes back.
subject: client
level: durable
steps:
  - network: offline
  - write: a
  - pause: 100ms
  - look
  - network: online
expect:
  a: {queued: true, applied: 1, status: sent}
