"""The browser viewer. Its modules need the `view` extra."""
