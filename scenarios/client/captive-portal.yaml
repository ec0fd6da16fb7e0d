name: captive-portal
about: A Wi-Fi sign-in page answers 200 in the server's place.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: portal}
  - write: a
expect:
  a: {applied: 1, status: sent}
