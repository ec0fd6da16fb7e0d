name: drop-mid-body
about: The server saves the write, and the connection breaks halfway through its reply.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: cut-reply}
  - write: a
expect:
  a: {applied: 1, status: sent}
