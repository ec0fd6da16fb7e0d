name: silent-heal
about: The link fails and comes back, and the operating system says nothing either time.
subject: client
level: durable
steps:
  - network: cut
  - write: a
  - wait: blocked
  - network: restored
expect:
  a: {queued: true, applied: 1, status: sent}
