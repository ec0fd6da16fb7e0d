software: requests 2.28.1 with urllib3 1.26.12
about: >
  Debian 12's packages, with a `Retry` that covers POST and the retryable statuses, against the reference server.
debian: [python3-requests]
run: [retry-safe]
failures:
  captive-portal: &body
    rule: drains
    cause: &bodyCause "`HTTPAdapter.send` passes `preload_content=False`, so the body is read after `Retry` has finished. One that stalls, is cut or is not JSON raises, with no retry."
  portal-redirect: *body
  drop-mid-body: &bodyAfterCommit {rule: honest, cause: *bodyCause}
  stalled-reply: *bodyAfterCommit
  retry-after-junk:
    rule: drains
    cause: "`Retry.parse_retry_after` raises `InvalidHeader` for a value that is neither seconds nor a date, which ends the retries."
explore:
  runs: 150
  without: [retry-after-junk, portal, portal-redirect, cut-reply, stall-reply]
