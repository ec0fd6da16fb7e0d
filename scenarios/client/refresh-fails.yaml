name: refresh-fails
about: The token expires, and the first two requests for a new one fail.
subject: client
level: complete
steps:
  - fault: {token: true, status: 503}
  - fault: {token: true, do: drop-request}
  - expire-tokens
  - write: a
expect:
  a: {applied: 1, status: sent}
