"""Services and commands for showing these failures to people."""
