name: zombie-request
about: An attempt that was given up for lost lands after its retry and a later write.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: deliver-late}
  - write: {name: a, entity: shipment}
  - wait: {write: a, until: applied}
  - write: {name: b, entity: shipment}
  - wait: {write: b, until: applied}
  - release: a
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
