name: rate-limit
about: The server answers 429 and asks for a second's wait.
subject: client
level: retry-safe
steps:
  - fault: {write: a, status: 429, headers: {Retry-After: 1}}
  - write: a
expect:
  a: {applied: 1, status: sent}
