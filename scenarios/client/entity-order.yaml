name: entity-order
about: The first of three edits to one entity fails.
subject: client
level: durable
start: {offline: true}
steps:
  - fault: {write: a, status: 503, times: 2}
  - write: {name: a, entity: shipment}
  - write: {name: b, entity: shipment}
  - write: {name: c, entity: shipment}
  - network: online
expect:
  c: {queued: true, applied: 1, status: sent}
