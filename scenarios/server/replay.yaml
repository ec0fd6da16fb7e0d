name: replay
about: The same request arrives three times.
subject: server
level: retry-safe
steps:
  - send: a
  - send: a
  - send: a
expect:
  a: {applied: 1}
