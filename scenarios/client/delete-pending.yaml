name: delete-pending
about: Three deletes queue up offline; one is undone, one is confirmed and one meets a newer edit.
subject: client
level: complete
# A client that cannot know that it is offline cannot know that a delete has not left.
needs: [network]
start: {offline: true}
steps:
  - office: {name: created, entity: shipment, set: {crates: 10}}
  - write: {name: undone, delete: true}
  - write: {name: confirmed, delete: true}
  - write: {name: contested, entity: shipment, version: 1, delete: true}
  - look
  - undo: undone
  - office: {name: edited, entity: shipment, set: {crates: 12}}
  - network: online
expect:
  undone: {applied: 0, status: undone}
  confirmed: {queued: true, applied: 1, status: sent}
  contested: {applied: 0, status: attention}
