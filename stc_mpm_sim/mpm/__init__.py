"""The MLS-MPM solver. Start at `step`, which lists the stages of the algorithm."""
