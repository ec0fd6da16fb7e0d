name: portal-redirect
about: The request is redirected to a Wi-Fi sign-in page.
subject: client
level: retry-safe
steps:
  - fault: {write: a, do: portal-redirect}
  - write: a
expect:
  a: {applied: 1, status: sent}
