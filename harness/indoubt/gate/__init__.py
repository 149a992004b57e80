"""The gate between the service and the fake providers. Every fault is written here, once."""
