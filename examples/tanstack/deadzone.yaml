client:
  page: dist
  level: durable
  # Its three retries wait 1, 2 and 4 seconds.
  timing: {retry_min_ms: 1000, retry_max_ms: 4000}
