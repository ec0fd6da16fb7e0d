name: kill-after-commit
about: The server saves the write, and the app is killed before the reply arrives.
subject: client
level: durable
steps:
  - fault: {write: a, do: hold-reply, times: always}
  - write: a
  - wait: {write: a, until: held}
  - kill: client
  - drop: a
  - launch: client
expect:
  a: {applied: 1}
