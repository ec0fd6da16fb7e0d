name: backlog
about: A thousand writes queue up offline.
subject: client
level: durable
start: {offline: true}
steps:
  - write: {name: w, count: 1000, entities: 50}
  - look
  - network: online
expect:
  w#: {queued: true, applied: 1, status: sent}
