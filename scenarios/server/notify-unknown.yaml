name: notify-unknown
about: The notification provider takes the message and never answers; the server is then restarted.
subject: server
level: complete
start: {provider: silent}
steps:
  - send: a
  - wait: {write: a, until: notified}
  - send: a
  - wait: quiet
  - kill: server
  - launch: server
expect:
  a: {applied: 1}
