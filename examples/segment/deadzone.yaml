batch: {items: batch, key: messageId}
client:
  command: node adapter.js
  level: retry-safe
  # The SDK's backoff cannot be set: up to 2 s before the first retry, and up to 4 s before the second.
  timing: {retry_min_ms: 1000, retry_max_ms: 4000}
server:
  stand_in: {body: '{"success":true}'}
replies:
  rejected: {status: 400, body: '{"success":false}'}
