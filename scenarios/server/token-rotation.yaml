name: token-rotation
about: The retry comes from the same user under a new token.
subject: server
level: complete
steps:
  - send: a
  - send: {write: a, as: ana-rotated}
expect:
  a: {applied: 1}
