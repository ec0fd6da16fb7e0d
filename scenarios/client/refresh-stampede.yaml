name: refresh-stampede
about: Everything in flight gets a 401 at once, and each new token revokes the last.
subject: client
level: complete
start: {offline: true, rotate_tokens: true}
steps:
  - write: {name: w, count: 5}
  - fault: {write: any, do: hold, times: always}
  # The refresh is slow, so that every 401 arrives while it is under way.
  - fault: {token: true, do: delay, for: 150ms, times: always}
  - network: online
  - wait: {write: any, until: held}
  - pause: 100ms
  - expire-tokens
  - release: any
  - wait: {write: w#, until: applied}
expect:
  w#: {queued: true, applied: 1, status: sent}
