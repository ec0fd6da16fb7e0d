# To watch a bug being caught: TRAITS=no-fingerprint deadzone run key-reuse
server:
  command: go run . $TRAITS
  replicas: true
  timing: {lock_ms: 500, notify_ms: 1500}
  write:
    path: /orders
    body: '{"sku":"{{entity}}","note":"{{tracer}}"}'
  second_write:
    path: /refunds
    body: '{"sku":"{{entity}}","note":"{{tracer}}"}'
  natural_write:
    path: /products
    body: '{"sku":"{{entity}}","note":"{{tracer}}"}'
  versions:
    json: version
    write:
      method: PATCH
      path: /orders
      headers: {If-Match: '{{version}}'}
      body: '{"sku":"{{entity}}","note":"{{tracer}}"}'
  notifications: {get: '/notices/{{entity}}', json: state}
  effects: {get: /orders}
  users:
    - {Authorization: Bearer ana-1}
    - {Authorization: Bearer ben-1}
  rotated: {Authorization: Bearer ana-2}
