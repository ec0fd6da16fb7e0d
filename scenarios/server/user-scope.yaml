name: user-scope
about: Two users happen to choose the same key.
subject: server
level: complete
steps:
  - send: a
  - send: {write: b, as: ben, key_of: a}
  - send: c
  - send: {write: d, as: ben, key_of: c, like: c}
  - send: a
  - send: b
expect:
  a: {applied: 1}
  b: {applied: 1}
