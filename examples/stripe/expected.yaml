software: stripe-node 23.4.0
about: >
  The npm SDK with its default two retries, sending form bodies to the stand-in, which words its errors as Stripe does.
  Stripe's servers can also ask for a retry with `Stripe-Should-Retry`; the stand-in never sends it.
needs: [node, npm]
install: npm ci
run: [retry-safe]
failures:
  captive-portal:
    rule: drains
    cause: &lateCause "`_shouldRetry` decides on the status and headers alone. A body that then stalls, is cut or is not JSON rejects the call in `_jsonResponseHandler`, with no retry."
  drop-mid-body: &lateAfterCommit {rule: honest, cause: *lateCause}
  stalled-reply: *lateAfterCommit
  rate-limit: &status
    rule: drains
    design: true
    cause: "`_shouldRetry` retries broken connections, 409 and 5xx, and leaves any other status (302, 408, 425, 429) to the caller unless the reply asks for a retry."
  retry-after-date: *status
  retry-after-junk: *status
  request-timeout: *status
  portal-redirect: *status
  maintenance:
    rule: paced
    cause: "`RequestSender` never reads `Retry-After`, so a 503 is retried after the usual half second."
explore:
  runs: 80
  without: ["408", "425", "429", retry-after, retry-after-503, retry-after-date, retry-after-junk, portal, portal-redirect, cut-reply, stall-reply]
