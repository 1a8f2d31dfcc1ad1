"""The stages that build the sparse grid of `core.grid`, and the grid update."""
