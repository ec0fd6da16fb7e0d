name: queue-cap
about: Writes pile up offline until they are well past the queue's ceiling.
subject: client
level: complete
start: {offline: true, cap_bytes: 20000}
steps:
  - write: {name: w, count: 40, pad: 900}
  - network: online
expect:
  w1: {queued: true}
