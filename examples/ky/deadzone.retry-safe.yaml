# For deadzone explore, which would otherwise hold ky to what only a queue can do.
client:
  command: node adapter.js
  level: retry-safe
