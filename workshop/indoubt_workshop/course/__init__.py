"""The lessons, and a learner's way through them. Nothing here knows of HTTP or HTML."""
