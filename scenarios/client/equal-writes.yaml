name: equal-writes
about: The user does the same thing twice, and means it.
subject: client
level: retry-safe
steps:
  - write: a
  - wait: {write: a, until: applied}
  - write: {name: b, like: a}
expect:
  b: {status: sent}
