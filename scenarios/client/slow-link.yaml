name: slow-link
about: The link is slow and narrow, and bytes arrive a few at a time.
subject: client
level: retry-safe
start: {timeout_ms: 1500}
steps:
  - toxic: {type: latency, stream: both, attributes: {latency: 20, jitter: 5}}
  - toxic: {type: bandwidth, stream: upstream, attributes: {rate: 64}}
  - toxic: {type: slicer, attributes: {average_size: 32, size_variation: 8, delay: 1000}}
  - write: {name: a, pad: 1000}
  - wait: {write: a, until: settled, or_breaks: drains}
expect:
  a: {applied: 1, status: sent}
