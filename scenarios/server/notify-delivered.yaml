name: notify-delivered
about: The notification provider accepts, and the request is then retried.
subject: server
level: complete
start: {provider: accepts}
steps:
  - send: a
  - wait: {write: a, until: notified}
  - send: a
expect:
  a: {applied: 1}
