name: blackhole
about: The request is accepted by something that never answers.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: blackhole}
  - write: a
expect:
  a: {applied: 1, status: sent}
