name: key-reuse-concurrent
about: Two different bodies race under one key.
subject: server
level: retry-safe
race: true
steps:
  - repeat:
      times: 10
      steps:
        - burst:
            - {write: a#, copies: 2}
            - {write: b#, key_of: a#, copies: 2}
        - send: a#
        - send: b#
