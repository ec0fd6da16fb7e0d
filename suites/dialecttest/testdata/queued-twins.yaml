about: Two writes with equal content queue up behind another.
steps:
  - fault: {write: a, do: hold, times: always}
  - write: a
  - wait: {write: a, until: held}
  - write: b
  - write: {name: c, like: b}
  - release: a
