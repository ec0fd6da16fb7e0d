name: natural-key
about: One entity is created twice, under two keys.
subject: server
level: complete
race: true
steps:
  - send: {write: a, route: natural}
  - send: {write: a, new_key: true}
  - repeat:
      times: 5
      steps:
        - burst:
            - {write: w#, route: natural}
            - {write: w#, new_key: true, copies: 3}
expect:
  a: {applied: 1}
  w#: {applied: 1}
