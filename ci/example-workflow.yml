# Copy to .github/workflows/indoubt.yml in the service's repository.
name: indoubt

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  indoubt:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4

      # Whatever the service needs in order to start.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: pip install -r requirements.txt

      # OWNER/indoubt is the repository that holds indoubt. Pin a commit in place of main.
      - uses: OWNER/indoubt/ci@main
        with:
          config: indoubt.toml
