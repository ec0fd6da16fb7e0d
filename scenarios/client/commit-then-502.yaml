name: commit-then-502
about: The server saves the write, and a gateway reports an error.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: replace-reply, status: 502}
  - write: a
expect:
  a: {applied: 1, status: sent}
