"""Fit a task's keys to a measured force curve."""
