"""The fakes, the gate and service control for hand-written tests, with a blocking interface."""
