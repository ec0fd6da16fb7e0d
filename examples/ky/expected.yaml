software: ky 1.14.3
about: >
  The npm HTTP client, with retries turned on for POST and for timeouts, against the reference server.
  It claims no durability; `kill-in-flight` is run to show what that costs.
needs: [node, npm]
install: npm ci
run: [retry-safe, kill-in-flight]
failures:
  captive-portal: &body
    rule: drains
    cause: "`.json()` reads the body after the retry loop has returned (`Ky.create`), so a body that is HTML or is cut short throws and is not retried."
  portal-redirect: *body
  drop-mid-body:
    rule: honest
    cause: "`.json()` reads the body after the retry loop has returned (`Ky.create`), so a body that is HTML or is cut short throws and is not retried."
  stalled-reply:
    rule: drains
    cause: The timer is cleared when the headers arrive (`utils/timeout.js`), so nothing bounds the body.
  retry-after-junk:
    rule: drains
    cause: A `Retry-After` that is neither seconds nor a date parses to NaN, and `calculateRetryDelay` then takes `maxRetryAfter`, by default infinite. The retry is set 24 days ahead.
  in-flight-409:
    rule: honest
    design: true
    cause: 409 and 425 are not in the documented default of `retry.statusCodes`.
  request-timeout:
    rule: drains
    design: true
    cause: 409 and 425 are not in the documented default of `retry.statusCodes`.
  kill-in-flight:
    rule: no-loss
    design: true
    cause: It is an HTTP client, not a queue. A request lives only in memory, and dies with the process.
explore:
  config: deadzone.retry-safe.yaml
  runs: 100
  without: ["425", in-flight, retry-after-junk, portal, portal-redirect, cut-reply, stall-reply]
