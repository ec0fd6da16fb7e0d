name: receipt-private
about: Nothing goes wrong, and the client has receipts to keep out of its URLs.
subject: client
level: complete
needs: [receipts]
steps:
  - write: {name: a, entity: shipment}
  - wait: {write: a, until: settled}
  - write: {name: b, entity: shipment}
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
