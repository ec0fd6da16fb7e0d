about: Writes queue up offline, the reply to the first request is lost, and another write arrives before the retry.
steps:
  - network: offline
  - write: a
  - write: {name: b, entity: shipment}
  - write: {name: c, entity: shipment}
  - write: {name: d, entity: shipment}
  - fault: {write: d, do: drop-reply}
  - network: online
  - wait: {write: d, until: answered}
  - write: e
