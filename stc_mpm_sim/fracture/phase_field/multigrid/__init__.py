"""Conjugate gradients with a multigrid preconditioner, for screened diffusion on a box of cells in each world."""
