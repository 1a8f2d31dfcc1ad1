"""Particles to grid (P2G), for one particle in one substep. Both devices' loops are made of these functions."""

import warp as wp


@wp.func
def momentum_slope(
    affine: wp.mat33, stress: wp.mat33, density: float, volume: float, cell_size: float, substep: float
) -> wp.mat33:
    """How the momentum that a particle gives the grid varies per cell: its own, and the impulse of its stress."""
    return affine * (density * volume * cell_size) + stress * (volume * (-4.0 * substep / cell_size))
