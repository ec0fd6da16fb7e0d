name: tab-closed-in-flight
about: The app is closed while its request is on the way, and the request is lost.
subject: client
level: durable
steps:
  - fault: {write: a, do: hold, times: always}
  - write: a
  - wait: {write: a, until: held}
  - close-tab: client
  - drop: a
  - launch: client
