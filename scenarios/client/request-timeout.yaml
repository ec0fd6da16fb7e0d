name: request-timeout
about: The server answers 408, then 425; neither is a rejection.
subject: client
level: retry-safe
steps:
  - fault: {write: a, status: 408}
  - fault: {write: a, status: 425}
  - write: a
expect:
  a: {applied: 1, status: sent}
