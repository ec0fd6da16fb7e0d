name: deadzone
description: Fail the job if a sync client or an idempotent server loses or duplicates a write on a bad network.
inputs:
  config:
    description: The config file. It must exist, so that the gate cannot pass by testing the reference.
    default: deadzone.yaml
  scenarios:
    description: Scenario names, files or folders, one a line. The default is the catalog.
    default: ""
  shard:
    description: This job's share of the scenarios, as I/N.
    default: ""
  seed:
    description: The seed. The default is a random one, which the report gives.
    default: ""
  reports:
    description: The folder that report.json, report.xml and report.html are written to.
    default: deadzone-report
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - name: Run deadzone
      shell: bash
      # Inputs go through the environment, so that the shell never reads them as code.
      env:
        CONFIG: ${{ inputs.config }}
        SCENARIOS: ${{ inputs.scenarios }}
        SHARD: ${{ inputs.shard }}
        SEED: ${{ inputs.seed }}
        REPORTS: ${{ inputs.reports }}
      run: |
        go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/deadzone" ./cmd/deadzone
        scenarios=()
        while IFS= read -r line; do
          if [ -n "$line" ]; then scenarios+=("$line"); fi
        done <<<"$SCENARIOS"
        "$RUNNER_TEMP/deadzone" run --config "$CONFIG" ${SHARD:+--shard "$SHARD"} ${SEED:+--seed "$SEED"} \
          --json "$REPORTS/report.json" --junit "$REPORTS/report.xml" --html "$REPORTS/report.html" -- "${scenarios[@]}"
