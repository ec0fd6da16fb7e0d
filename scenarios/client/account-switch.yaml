name: account-switch
about: Another user signs in while the first still has a write queued.
subject: client
level: complete
start: {offline: true}
steps:
  - write: a
  - signin: ben
  - write: b
  - network: online
  - wait: {write: b, until: applied, or_breaks: drains}
  - signin: ana
expect:
  a: {queued: true, applied: 1, status: sent}
  b: {queued: true, applied: 1}
