about: The tab crashes while the request is on the way, and the request is lost.
level: durable
steps:
  - fault: {write: a, do: hold}
  - write: a
  - wait: {write: a, until: held}
  - crash-tab: client
  - drop: a
  - launch: client
