"""From a history to verdicts. Nothing here does I/O, so a saved run can be judged again."""
