"""Performing the steps of a config, and reading what their replies claim."""
