"""Starting, killing and restarting the service under test, and leaving nothing of it behind."""
