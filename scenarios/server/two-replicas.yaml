name: two-replicas
about: Copies of one request arrive at two replicas at the same instant.
subject: server
level: complete
race: true
steps:
  - launch: replica
  - repeat:
      times: 20
      steps:
        - burst:
            - {write: w#, copies: 4}
            - {write: w#, copies: 4, via: replica}
        - send: {write: w#, via: replica}
expect:
  w#: {applied: 1}
