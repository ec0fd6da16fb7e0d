name: hangup-then-retry
about: The client hangs up at several moments after its request, and tries again.
subject: server
level: retry-safe
race: true
steps:
  # These retries come at once, and may meet their originals.
  - repeat:
      times: 3
      steps:
        - send: {write: early#, hang_up: 1ms}
        - send: early#
        - send: {write: later#, hang_up: 6ms}
        - send: later#
  # These come at the end, as for every write that has no final reply.
  - repeat:
      times: 2
      steps:
        - send: {write: a#, hang_up: 0s}
        - send: {write: b#, hang_up: 300us}
        - send: {write: c#, hang_up: 1ms}
        - send: {write: d#, hang_up: 2ms}
        - send: {write: e#, hang_up: 3ms}
        - send: {write: f#, hang_up: 6ms}
        - send: {write: g#, hang_up: 11ms}
        - send: {write: h#, hang_up: 16ms}
        - send: {write: i#, hang_up: 21ms}
        - send: {write: j#, hang_up: 31ms}
        - send: {write: k#, hang_up: 51ms}
        - send: {write: l#, hang_up: 101ms}
  - pause: 100ms
