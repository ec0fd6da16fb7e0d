name: own-edits
about: The user edits one field twice while offline.
subject: client
level: complete
start: {offline: true}
steps:
  - office: {name: created, entity: shipment, set: {crates: 10}}
  - write: {name: a, entity: shipment, version: 1, set: {crates: 14}}
  - write: {name: b, entity: shipment, version: 1, set: {crates: 15}}
  - network: online
expect:
  b: {queued: true, applied: 1, status: sent}
