name: long-outage
about: The server fails twenty times in a row, or more.
subject: client
level: durable
steps:
  - fault: {write: a, status: 503, times: always}
  - write: a
  # A busy machine can slow a hot loop for a moment, so the outage lasts a while too.
  - pause: 2s
  - wait: {write: a, until: answered, count: 20, or_breaks: drains}
  - heal
expect:
  a: {applied: 1, status: sent}
