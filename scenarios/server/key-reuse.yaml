name: key-reuse
about: A used key comes back with an edited body.
subject: server
level: retry-safe
steps:
  - send: {write: a, entity: shipment}
  - send: {write: edited, entity: shipment, key_of: a}
  - send: a
expect:
  a: {applied: 1}
  edited: {applied: 0}
