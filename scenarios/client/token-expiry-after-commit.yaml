name: token-expiry-after-commit
about: The server saves the write, the reply is lost, and the token expires before the retry.
subject: client
level: complete
steps:
  - fault: {write: a, do: hold-reply, times: always}
  - write: a
  - wait: {write: a, until: held}
  - expire-tokens
  - drop: a
  # A second write meets the dead token even if the first is never retried.
  - write: b
expect:
  a: {applied: 1, status: sent}
