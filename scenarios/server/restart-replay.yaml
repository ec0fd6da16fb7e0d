name: restart-replay
about: The server is killed after it has answered, and the retry meets its successor.
subject: server
level: durable
steps:
  - send: a
  - send: never-retried
  - kill: server
  - launch: server
  - send: a
expect:
  a: {applied: 1}
  never-retried: {applied: 1}
