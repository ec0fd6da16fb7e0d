name: conflict-kept
about: While the user is offline, the office gives the same field another value.
subject: client
level: complete
start: {offline: true}
steps:
  - office: {name: created, entity: shipment, set: {crates: 10}}
  - write: {name: a, entity: shipment, version: 1, set: {crates: 14}}
  - write: b
  - office: {name: edited, entity: shipment, set: {crates: 12}}
  - network: online
expect:
  a: {queued: true, applied: 0, status: attention}
  b: {applied: 1, status: sent}
