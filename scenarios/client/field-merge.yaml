name: field-merge
about: While the user is offline, the office edits another field of the same entity.
subject: client
level: complete
start: {offline: true}
steps:
  - office: {name: created, entity: shipment, set: {crates: 10, handling: none}}
  - write: {name: a, entity: shipment, version: 1, set: {crates: 14}}
  - office: {name: edited, entity: shipment, set: {handling: fragile}}
  - network: online
expect:
  a: {queued: true, applied: 1, status: sent}
