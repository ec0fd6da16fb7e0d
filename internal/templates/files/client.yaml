# Every setting: https://github.com/deadzone/deadzone/blob/main/docs/config.md
key: {header: Idempotency-Key}   # or json: PATH, form: NAME, query: NAME, path: REGEXP, or the word none

client:
<%- if eq .Kind "node" %>
  command: node deadzone-adapter/adapter.mjs
<%- else if eq .Kind "python" %>
  command: python3 -B deadzone-adapter/adapter.py
<%- else %>
  command: go run deadzone-adapter/*.go
<%- end %>
  level: complete                # or retry-safe, for a client that keeps nothing across a restart; or durable
  timing:
    start_ms: <% if eq .Kind "go" %>120000             # the first start compiles<% else %>20000<% end %>
    # If your client cannot take its timing from start, declare its own:
    # retry_min_ms: 500
    # retry_max_ms: 5000
    # timeout_ms: 2000

# With no server given, writes go to the reference server. To keep your own
# protocol, have a stand-in answer as your backend does:
# server:
#   stand_in: {status: 201, body: '{"receipt":"{{receipt}}"}'}
