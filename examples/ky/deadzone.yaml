client:
  command: node adapter.js
