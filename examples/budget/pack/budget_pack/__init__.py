"""Scenarios for one kind of service, written on the public API of indoubt alone."""
