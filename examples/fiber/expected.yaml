software: Fiber 3.7.0's idempotency middleware
about: >
  Its default configuration, in front of a handler that appends to a file. It wants a 36-character `X-Idempotency-Key`, which a bare UUID is.
needs: [go]
install: go build -o bin/server .
failures:
  key-reuse: &keyAlone
    rule: bound
    design: true
    cause: The key alone identifies a request. Method, path and body are not compared, so other content gets the first reply.
  key-reuse-concurrent: *keyAlone
  key-reuse-route: *keyAlone
  user-scope:
    rule: scoped
    design: true
    cause: Without `KeyScope`, whoever sends a stored key gets its reply.
  restart-replay: &inMemory
    rule: once
    design: true
    cause: The default `Storage` and `Lock` are in the memory of one process.
  crash-mid-write: *inMemory
  two-replicas: *inMemory
explore:
  runs: 500
  without: [key-reuse, second-route, second-user, kill-server, crash, replica]
