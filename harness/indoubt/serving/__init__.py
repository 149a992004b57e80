"""One fake provider alone, for a test suite in any language."""
