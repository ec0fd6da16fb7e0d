name: flapping-link
about: The link goes up and down while a hundred writes drain.
subject: client
level: durable
race: true
start: {offline: true}
steps:
  - repeat:
      times: 3
      steps:
        # The link goes down between a commit and its reply,
        - write: {name: early#-, count: 16, entity: shipment, entities: 8}
        - write: saved#
        - fault: {write: saved#, do: hold-reply, times: always}
        - network: online
        - wait: {write: saved#, until: held}
        - network: offline
        - drop: saved#
        # and then with a request on its way.
        - write: {name: late#-, count: 16, entity: shipment, entities: 8}
        - write: unsaved#
        - fault: {write: unsaved#, do: hold, times: always}
        - network: online
        - wait: {write: unsaved#, until: held}
        - network: offline
        - drop: unsaved#
  - network: online
expect:
  saved#: {queued: true, applied: 1, status: sent}
  unsaved#: {queued: true, applied: 1, status: sent}
