name: stale-version
about: Several edits of one field race, all based on the same version.
subject: server
level: complete
race: true
steps:
  - repeat:
      times: 10
      steps:
        - send: {write: first#, entity: shipment#}
        - burst:
            - {write: a#, entity: shipment#, route: versioned}
            - {write: b#, entity: shipment#, route: versioned}
            - {write: c#, entity: shipment#, route: versioned}
        - send: {write: late#, entity: shipment#, route: versioned}
