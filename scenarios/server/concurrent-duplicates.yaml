name: concurrent-duplicates
about: Many copies of one request arrive at the same instant.
subject: server
level: retry-safe
race: true
steps:
  - repeat:
      times: 10
      steps:
        - burst: [{write: w#, copies: 8}]
        - send: w#
expect:
  w#: {applied: 1}
