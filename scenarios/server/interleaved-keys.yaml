name: interleaved-keys
about: A retry arrives after three hundred other writes.
subject: server
level: retry-safe
steps:
  - send: a
  - send: {write: other, count: 300}
  - send: a
expect:
  a: {applied: 1}
