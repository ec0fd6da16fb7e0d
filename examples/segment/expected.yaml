software: "@segment/analytics-node 3.1.0"
about: >
  A batching client, against the stand-in. Each event is judged by its own `messageId`, so the `sentAt` that changes around them is no change of content.
needs: [node, npm]
install: npm ci
run: [retry-safe]
failures:
  captive-portal: &anySuccess
    rule: no-loss
    design: true
    cause: "`Publisher.send` takes any 2xx or 3xx as delivery, as its comment says, and never reads the body. A sign-in page makes it drop the batch and report success."
  portal-redirect: *anySuccess
  request-timeout:
    rule: drains
    design: true
    cause: Of the 4xx, `Publisher.send` retries only a list (408, 410, 429, 460), which lacks 425.
  retry-after-date:
    rule: paced
    sometimes: true
    cause: "`getRetryAfterInSeconds` reads only a number. After a date the usual backoff of 1 to 2 s applies, which may be too short."
  maintenance:
    rule: paced
    cause: "`Publisher.send` reads `Retry-After` only on a 429. After a 503 the usual backoff of 1 to 2 s applies."
explore:
  runs: 40
  without: ["425", retry-after-date, portal, portal-redirect]
