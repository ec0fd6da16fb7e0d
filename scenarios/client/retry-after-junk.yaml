name: retry-after-junk
about: The server answers 429 with a Retry-After that means nothing.
subject: client
level: retry-safe
steps:
  - fault: {write: a, status: 429, headers: {Retry-After: soon}}
  - write: a
expect:
  a: {applied: 1, status: sent}
