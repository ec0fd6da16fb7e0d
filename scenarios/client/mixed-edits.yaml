name: mixed-edits
about: Offline, the user edits one field and then another, and the office edits the second.
subject: client
level: complete
start: {offline: true}
steps:
  - office: {name: created, entity: shipment, set: {crates: 10, handling: none}}
  - write: {name: a, entity: shipment, version: 1, set: {crates: 14}}
  - write: {name: b, entity: shipment, version: 1, set: {handling: chilled}}
  - office: {name: edited, entity: shipment, set: {handling: fragile}}
  - network: online
expect:
  b: {queued: true, applied: 0, status: attention}
