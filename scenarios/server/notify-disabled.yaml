name: notify-disabled
about: No notification provider is configured.
subject: server
level: complete
start: {provider: off}
steps:
  - send: a
  - wait: {write: a, until: notified}
expect:
  a: {applied: 1}
