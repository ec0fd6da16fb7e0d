client:
  command: node adapter.js
  level: retry-safe
  # The SDK's backoff cannot be set: its two retries each wait half a second.
  timing: {retry_min_ms: 500, retry_max_ms: 500}
server:
  stand_in:
    body: '{"id":"pi_{{receipt}}","object":"payment_intent","status":"requires_payment_method"}'
replies:
  rejected: {status: 402, body: '{"error":{"type":"card_error","code":"card_declined"}}'}
  in_flight: {status: 409, body: '{"error":{"type":"idempotency_error","code":"idempotency_key_in_use"}}'}
  error: {body: '{"error":{"type":"api_error"}}'}
