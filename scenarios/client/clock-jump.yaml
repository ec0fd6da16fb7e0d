name: clock-jump
about: The wall clock is a day ahead when a retry is scheduled, and then jumps back.
subject: client
level: complete
start: {retry_ms: 300}
steps:
  - clock: 24h
  - fault: {write: a, status: 503}
  - write: a
  - wait: {write: a, until: answered}
  - pause: 50ms
  - clock: 0s
  - wait: {write: a, until: applied, or_breaks: drains}
  # Again, with only the stored schedule left to go by.
  - clock: 24h
  - fault: {write: b, status: 503}
  - write: b
  - wait: {write: b, until: answered}
  - pause: 50ms
  - kill: client
  - clock: 0s
  - launch: client
expect:
  a: {applied: 1, status: sent}
  b: {applied: 1, status: sent}
