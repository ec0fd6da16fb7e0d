name: token-expiry
about: The token expires in the middle of the queue.
subject: client
level: complete
steps:
  - write: a
  - wait: {write: a, until: settled}
  - expire-tokens
  - write: b
  - write: c
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
  c: {applied: 1, status: sent}
