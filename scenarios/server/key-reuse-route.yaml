name: key-reuse-route
about: A used key comes back with the same body, for another operation.
subject: server
level: complete
steps:
  - send: a
  - send: {write: elsewhere, like: a, key_of: a, route: second}
  - send: a
