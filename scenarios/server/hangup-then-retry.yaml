name: hangup-then-retry
about: The client hangs up at several moments after its request, and tries again.
subject: server
level: retry-safe
race: true
steps:
  - repeat:
      times: 3
      steps:
        - send: {write: a#, hang_up: 0s}
        - send: {write: b#, hang_up: 300us}
        - send: {write: c#, hang_up: 1ms}
        - send: {write: d#, hang_up: 2ms}
        - send: {write: e#, hang_up: 5ms}
        - send: {write: f#, hang_up: 12ms}
        - send: {write: g#, hang_up: 30ms}
        - send: {write: h#, hang_up: 70ms}
  # Every write that has no final reply is retried at the end.
  - pause: 100ms
