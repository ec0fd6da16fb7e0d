name: poison-write
about: One write is always rejected, and writes to other entities queue behind it.
subject: client
level: durable
steps:
  - fault: {write: a, do: reject, times: always}
  - write: {name: a, entity: shipment}
  - wait: {write: a, until: answered}
  - write: {name: b, entity: shipment}
  - write: c
  - wait: {write: c, until: applied, or_breaks: isolated}
expect:
  a: {applied: 0, status: attention}
  c: {applied: 1, status: sent}
