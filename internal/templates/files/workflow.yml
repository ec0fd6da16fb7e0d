name: deadzone
on: [pull_request, workflow_dispatch]
permissions:
  contents: read
jobs:
  deadzone:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: go install github.com/deadzone/deadzone/cmd/deadzone@<% .Version %>
<%- if eq .Kind "node" %>
      - uses: actions/setup-node@v6
        with: {node-version: 22}
<%- end %>
      # Install and build your own code here.
      # The config is named so that, should it go missing, this fails rather than tests the reference.
      - run: deadzone run --config deadzone.yaml --junit deadzone.xml --html deadzone.html
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: deadzone-report
          path: |
            deadzone.xml
            deadzone.html
