"""`indoubt.toml`: reading it, and refusing it with a reason before any process starts."""
