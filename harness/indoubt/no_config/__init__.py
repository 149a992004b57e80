"""`indoubt run -- COMMAND`: a command with no config, faulted at each of its effects and run again."""
