"""The MLS-MPM solver: particles, the sparse grid, transfers, contact and the step."""
