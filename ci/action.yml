name: indoubt
description: Find out what a service does when it sent a charge or an email and never learned whether it went through.

inputs:
  config:
    description: The config, or its folder, relative to the workspace.
    default: indoubt.toml
  options:
    description: More options for `indoubt run`, such as `--strict`. Split as a shell would, with nothing expanded.
    default: ""
  artifact-name:
    description: The artifact that keeps the reports. Each use in one workflow run needs a name of its own.
    default: indoubt-report
  python-version:
    description: The Python that runs indoubt itself. The service does not see it.
    default: "3.15"
  toxiproxy:
    description: Build Toxiproxy with the runner's Go, for the `lost-ack` scenario. `false` turns this off.
    default: "true"

outputs:
  status:
    description: The exit status of `indoubt run`.
    value: ${{ steps.run.outputs.status }}
  reports:
    description: The folder with report.html, junit.xml, summary.md and run.json.
    value: ${{ steps.run.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: run
      name: Run indoubt
      shell: bash
      env:
        INDOUBT_PYTHON: ${{ steps.python.outputs.python-path }}
        INDOUBT_CONFIG: ${{ inputs.config }}
        INDOUBT_OPTIONS: ${{ inputs.options }}
        INDOUBT_INSTALL_TOXIPROXY: ${{ inputs.toxiproxy }}
      run: exec "$INDOUBT_PYTHON" -I "$GITHUB_ACTION_PATH/action.py"

    - name: Keep the reports
      if: ${{ !cancelled() && steps.run.outputs.reports }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.run.outputs.reports }}
        if-no-files-found: ignore

    - name: Give indoubt's verdict
      shell: bash
      env:
        INDOUBT_STATUS: ${{ steps.run.outputs.status }}
      run: exit "$INDOUBT_STATUS"
