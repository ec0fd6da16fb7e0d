name: in-flight-409
about: The retry arrives while the first attempt is still running.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: deliver-late}
  - fault: {write: a, do: in-flight}
  - write: a
  - wait: {write: a, until: answered, count: 2}
  - release: a
expect:
  a: {applied: 1, status: sent}
