"""The model and state, arrays, devices, errors, and reading config."""
