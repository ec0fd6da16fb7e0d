client:
  command: /usr/bin/python3 adapter.py
  level: retry-safe
