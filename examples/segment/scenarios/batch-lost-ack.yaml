about: The server saves a batch of three writes, and the reply never arrives.
steps:
  - fault: {write: b, do: drop-reply}
  - write: a
  - write: b
  - write: c
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
  c: {applied: 1, status: sent}
