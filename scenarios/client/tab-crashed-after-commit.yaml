name: tab-crashed-after-commit
about: The server saves the write, and the app crashes before the reply arrives.
subject: client
level: durable
steps:
  - fault: {write: a, do: hold-reply, times: always}
  - write: a
  - wait: {write: a, until: held}
  - crash-tab: client
  - drop: a
  - launch: client
expect:
  a: {applied: 1}
