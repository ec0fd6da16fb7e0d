name: interleaved-keys
about: A retry arrives after three hundred other writes.
subject: server
level: retry-safe
steps:
  - send: a
  - repeat:
      times: 60
      steps:
        - burst: [b#, c#, d#, e#, f#]
  - send: a
expect:
  a: {applied: 1}
