name: distinct-keys
about: Two requests have equal bodies and different keys, so both are meant.
subject: server
level: retry-safe
steps:
  - send: a
  - send: {write: b, like: a}
