client:
  page: dist
  level: durable
