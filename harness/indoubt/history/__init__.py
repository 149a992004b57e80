"""The one list of what happened in a run. Every verdict and report is a function of it."""
