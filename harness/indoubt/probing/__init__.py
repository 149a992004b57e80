"""Measuring what a real provider does with idempotency keys, by counting its effects."""
