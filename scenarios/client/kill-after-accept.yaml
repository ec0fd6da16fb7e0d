name: kill-after-accept
about: The app is killed, offline, the moment it says that a write is accepted.
subject: client
level: durable
race: true
start: {offline: true}
steps:
  - repeat:
      times: 5
      steps:
        - write: w#
        - kill: client
        - launch: client
  - network: online
expect:
  w#: {queued: true, applied: 1, status: sent}
