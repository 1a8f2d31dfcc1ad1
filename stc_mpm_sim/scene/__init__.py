"""Build the world from its config, step it, and save it."""
