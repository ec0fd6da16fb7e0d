name: slow-link
about: The link is slow and narrow, and bytes arrive a few at a time.
subject: client
level: retry-safe
race: true
start: {timeout_ms: 1500}
steps:
  - toxic: {type: latency, stream: both, attributes: {latency: 20, jitter: 5}}
  - toxic: {type: bandwidth, stream: upstream, attributes: {rate: 64}}
  - toxic: {type: slicer, attributes: {average_size: 32, size_variation: 8, delay: 1000}}
  # A client that is slow to read may find one reply whole, but hardly all of them.
  - repeat:
      times: 6
      steps:
        - write: {name: w#, pad: 1000}
        - wait: {write: w#, until: settled, or_breaks: drains}
expect:
  w#: {applied: 1, status: sent}
