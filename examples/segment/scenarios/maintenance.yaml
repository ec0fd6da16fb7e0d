about: The server answers 503 and asks for five seconds' wait.
steps:
  - fault: {write: a, status: 503, headers: {Retry-After: "5"}}
  - write: a
