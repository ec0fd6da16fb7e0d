# Every setting: https://github.com/deadzone/deadzone/blob/main/docs/config.md
key: {header: Idempotency-Key}   # or json: PATH, form: NAME, query: NAME, path: REGEXP, or the word none

server:
  # Put your own server here. It is started for each scenario, listens on $PORT,
  # and keeps its data in $DEADZONE_DIR. For one that is already running, give url instead.
  command: python3 deadzone-server/server.py
  replicas: true                 # two may run at once on one $DEADZONE_DIR

  write:                         # deadzone adds the key
    method: POST
    path: /orders
    headers: {Content-Type: application/json}
    body: '{"sku":"{{entity}}","note":"{{tracer}}"}'
  second_write:                  # another operation that takes the same body
    path: /refunds
    body: '{"sku":"{{entity}}","note":"{{tracer}}"}'

  effects: {get: /records}       # any text that holds the tracer of every applied write, oldest first

  users:
    - {Authorization: Bearer test-ana}
    - {Authorization: Bearer test-ben}
  rotated: {Authorization: Bearer test-ana-renewed}   # the first user, under another token
