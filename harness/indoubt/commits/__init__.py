"""Seeing a service commit, with no hook in it, and holding it there to be killed."""
