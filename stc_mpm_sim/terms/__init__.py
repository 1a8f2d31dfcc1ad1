"""The small functions that task files name."""
