name: lost-ack
about: The server saves the write, and the reply never arrives.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: drop-reply}
  - write: a
expect:
  a: {applied: 1, status: sent}
