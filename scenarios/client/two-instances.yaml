name: two-instances
about: Two instances share one queue, and the one that is sending is frozen, then killed.
subject: client
level: complete
steps:
  - launch: second
  # While one instance waits as it was asked to, the other must not send in its place.
  - fault: {write: a, status: 429, headers: {Retry-After: 1}}
  - write: a
  - wait: {write: a, until: answered}
  - write: {name: b, via: second}
  - wait: {write: a, until: settled}
  - wait: {write: b, until: settled}
  - fault: {write: c, do: hold, times: always}
  - write: c
  - wait: {write: c, until: held}
  - freeze: client
  - drop: c
  - wait: {write: c, until: applied, or_breaks: drains}
  - thaw: client
  - fault: {write: d, do: hold, times: always}
  - write: {name: d, via: second}
  - wait: {write: d, until: held}
  - kill: second
  - drop: d
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
  c: {applied: 1, status: sent}
  d: {applied: 1, status: sent}
