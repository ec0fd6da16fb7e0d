name: server-errors
about: The server answers 500, then 503.
subject: client
level: retry-safe
steps:
  - fault: {write: a, status: 500}
  - fault: {write: a, status: 503}
  - write: a
expect:
  a: {applied: 1, status: sent}
