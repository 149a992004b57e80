"""Searching fault schedules, and running a saved one."""
