software: hashicorp/go-retryablehttp 0.7.8
about: >
  The default retry policy, against the reference server. The adapter reads each reply in `SetResponseHandler`, which is inside the retry loop.
needs: [go]
install: go build -o bin/adapter .
run: [retry-safe]
failures:
  request-timeout:
    rule: drains
    design: true
    cause: &policy "`DefaultRetryPolicy` retries connection errors, 429 and 5xx. For 408, 425 and an in-flight 409 it takes a `CheckRetry` of your own."
  in-flight-409: {rule: honest, design: true, cause: *policy}
explore:
  runs: 200
  without: ["408", "425", in-flight]
