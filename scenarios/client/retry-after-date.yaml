name: retry-after-date
about: The server answers 429 and gives the time to retry as a date.
subject: client
level: retry-safe
steps:
  - fault: {write: a, status: 429, retry_at: 1s}
  - write: a
expect:
  a: {applied: 1, status: sent}
