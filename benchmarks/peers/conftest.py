"""The peers' suites run only through run.py, in an environment of their own."""

collect_ignore = ["suites"]
