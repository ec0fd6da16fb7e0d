name: partial-body
about: The connection breaks halfway through the body, and the whole request follows.
subject: server
level: retry-safe
steps:
  - send: {write: a, half: true}
  - pause: 50ms
  - send: a
  - send: a
expect:
  a: {applied: 1}
