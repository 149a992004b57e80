"""Runs experiments in shared rounds. A scenario describes one action; everything shared is managed here."""
