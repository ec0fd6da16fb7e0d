name: notify-failed
about: The notification provider refuses.
subject: server
level: complete
start: {provider: refuses}
steps:
  - send: a
  - wait: {write: a, until: notified}
  - send: a
expect:
  a: {applied: 1}
