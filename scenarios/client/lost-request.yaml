name: lost-request
about: The request never reaches the server.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: drop-request}
  - write: a
expect:
  a: {applied: 1, status: sent}
