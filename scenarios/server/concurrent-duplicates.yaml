name: concurrent-duplicates
about: Many copies of one request arrive at the same instant.
subject: server
level: retry-safe
race: true
steps:
  - repeat:
      times: 20
      steps:
        # More copies would overflow the smallest listen queue in common use.
        - burst: [{write: w#, copies: 5}]
        - send: w#
expect:
  w#: {applied: 1}
