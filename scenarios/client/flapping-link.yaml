name: flapping-link
about: The link goes up and down while a hundred writes drain.
subject: client
level: durable
race: true
start: {offline: true}
steps:
  - repeat:
      times: 5
      steps:
        - write: {name: w#-, count: 19, entity: shipment, entities: 10}
        # The link goes down between the commit of each marker and its reply.
        - write: marker#
        - fault: {write: marker#, do: hold-reply, times: always}
  - repeat:
      times: 5
      steps:
        - network: online
        - wait: {write: marker#, until: held}
        - network: offline
        - drop: marker#
  - network: online
expect:
  marker#: {queued: true, applied: 1, status: sent}
