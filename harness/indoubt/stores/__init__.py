"""The databases and brokers of the service: reaching them, starting them, and cutting them off."""
