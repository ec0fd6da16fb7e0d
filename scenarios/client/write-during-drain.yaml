name: write-during-drain
about: The user makes writes while another is on its way.
subject: client
level: durable
steps:
  - fault: {write: a, do: hold-reply}
  - write: a
  - wait: {write: a, until: held}
  - write: b
  - write: c
  - pause: 50ms
  - look
  - release: a
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
  c: {applied: 1, status: sent}
