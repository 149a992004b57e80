"""The built-in profiles. Each module or package here has a PROFILE of its own name."""
