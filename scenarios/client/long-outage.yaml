name: long-outage
about: The server fails twenty times in a row.
subject: client
level: durable
steps:
  - fault: {write: a, status: 503, times: 20}
  - write: a
expect:
  a: {applied: 1, status: sent}
