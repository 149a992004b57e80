"""Providers and routes that are described by data and not by code."""
