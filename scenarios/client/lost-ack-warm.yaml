name: lost-ack-warm
about: The reply is lost on a reused connection, where an HTTP stack may resend by itself.
subject: client
level: retry-safe
steps:
  - write: first
  - wait: {write: first, until: settled}
  - fault: {write: a, do: drop-reply, silent: true}
  - write: a
expect:
  a: {applied: 1, status: sent}
