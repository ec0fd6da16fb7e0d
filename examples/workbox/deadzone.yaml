client:
  page: dist
  level: durable
  # Chromium schedules the retries, and deadzone has it wait a second between them.
  timing: {retry_min_ms: 1000, retry_max_ms: 1000}
