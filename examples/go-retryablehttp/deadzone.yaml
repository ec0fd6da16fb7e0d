client:
  command: bin/adapter
  level: retry-safe
