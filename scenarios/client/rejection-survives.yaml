name: rejection-survives
about: A write is rejected, and then the app is killed and launched again.
subject: client
level: durable
steps:
  - fault: {write: a, do: reject}
  - write: a
  - wait: {write: a, until: answered}
  - wait: {write: a, until: settled}
  - kill: client
  - launch: client
expect:
  a: {applied: 0, status: attention}
