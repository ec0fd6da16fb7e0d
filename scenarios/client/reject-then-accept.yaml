name: reject-then-accept
about: The server rejects a write with 422, and would accept whatever came next.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: reject}
  - write: a
  - wait: {write: a, until: answered}
  - write: b
expect:
  a: {applied: 0, status: attention}
  b: {applied: 1, status: sent}
