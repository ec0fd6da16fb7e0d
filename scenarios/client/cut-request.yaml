name: cut-request
about: The connection breaks halfway through the request's body.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: cut-request}
  - write: {name: a, pad: 400}
expect:
  a: {applied: 1, status: sent}
