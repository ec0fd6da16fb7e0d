name: crash-mid-write
about: The server is killed again and again in the middle of a stream of writes.
subject: server
level: durable
race: true
steps:
  - repeat:
      times: 12
      steps:
        - crash: w
        - launch: server
  - send: w#
