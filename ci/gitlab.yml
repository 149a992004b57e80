# Include this file, and give a job `extends: .indoubt` and INDOUBT_SOURCE. See docs/ci.md.
#
# The lost-ack scenario is skipped without `toxiproxy-server` on PATH. In an image with Go 1.27 or later:
#   before_script:
#     - GOBIN=/tmp/toxiproxy go install github.com/Shopify/toxiproxy/v2/cmd/server@v2.13.0
#     - mv /tmp/toxiproxy/server /usr/local/bin/toxiproxy-server
.indoubt:
  variables:
    # INDOUBT_SOURCE is left to the job or the project: a checkout's path, or git+URL@COMMIT.
    INDOUBT_CONFIG: indoubt.toml
    INDOUBT_OPTIONS: ""
    INDOUBT_PYTHON: python3
  script:
    - |
      case "${INDOUBT_SOURCE:-}" in
        */* | .) ;;
        *) echo "Set INDOUBT_SOURCE to the path of a checkout of indoubt, or to git+URL@COMMIT." >&2; exit 2 ;;
      esac
    # Never activated, so `python` in a config stays the service's own.
    - indoubt_env=$(mktemp -d)
    - '"$INDOUBT_PYTHON" -I -m venv "$indoubt_env"'
    - '"$indoubt_env/bin/python" -I -m pip install --quiet "$INDOUBT_SOURCE"'
    - >-
      "$indoubt_env/bin/python" -I -m indoubt run "$INDOUBT_CONFIG" $INDOUBT_OPTIONS
      --html indoubt-report/report.html --junit indoubt-report/junit.xml --json indoubt-report/run.json
  artifacts:
    when: always
    expose_as: indoubt report
    paths:
      - indoubt-report/
    reports:
      junit: indoubt-report/junit.xml
