name: clean
about: Nothing goes wrong.
subject: client
level: retry-safe
steps:
  - write: a
  - write: b
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
