key: {header: X-Idempotency-Key}
server:
  command: bin/server
  replicas: true
  write:
    path: /orders
    headers: &json {Content-Type: application/json}
    body: &order '{"sku":"{{entity}}","note":"{{tracer}}"}'
  second_write: {path: /refunds, headers: *json, body: *order}
  effects: {get: /ledger}
  users:
    - {Authorization: Bearer test-ana}
    - {Authorization: Bearer test-ben}
  rotated: {Authorization: Bearer test-ana-renewed}
