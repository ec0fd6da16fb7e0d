name: stalled-reply
about: The reply's headers and half its body arrive, and then nothing, for ever.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: stall-reply}
  - write: a
expect:
  a: {applied: 1, status: sent}
