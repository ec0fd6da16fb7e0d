name: dependency-failed
about: A write is rejected, and another depends on it.
subject: client
level: complete
start: {offline: true}
steps:
  - fault: {write: parent, do: reject}
  - write: parent
  - write: {name: child, after: parent}
  - network: online
expect:
  parent: {applied: 0, status: attention}
  child: {queued: true, applied: 0, status: unsent}
