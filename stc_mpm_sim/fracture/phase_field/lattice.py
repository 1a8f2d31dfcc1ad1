"""A body's particles on the lattice that filled it.

The phase field lives there, in the undeformed body, so it travels with the material and no transfer ever smears it.
"""

import numpy as np
import warp as wp

from stc_mpm_sim.core.grid import NONE


@wp.struct
class Lattice:
    first: int  # the body's first particle
    per_voxel: int  # cells along a voxel's side
    place: wp.array[wp.vec3]  # of each of the body's particles, in cells from the lattice's corner
    share: wp.array[float]  # of a voxel's volume
    occupant: wp.array3d[int]  # a particle in each cell, or NONE


def make_lattice(first: int, places: np.ndarray, shares: np.ndarray, per_voxel: int) -> Lattice:
    """Build a lattice from (n, 3) `places` in cells, and the (n,) `shares` of a cell's volume that particles have."""
    cells = places.astype(int)
    occupant = np.full(cells.max(axis=0) + 1, NONE)
    occupant[tuple(cells.T)] = first + np.arange(len(places))
    lattice = Lattice()
    lattice.first, lattice.per_voxel = first, per_voxel
    lattice.place = wp.array(places, dtype=wp.vec3)
    lattice.share = wp.array(shares / per_voxel**3, dtype=float)
    lattice.occupant = wp.array(occupant, dtype=int)
    return lattice


@wp.func
def voxel_of(lattice: Lattice, member: int) -> wp.vec3i:
    """Return the voxel that holds a particle. `member` counts from the body's first particle."""
    return wp.vec3i(lattice.place[member]) / lattice.per_voxel


@wp.func
def neighbour_of(lattice: Lattice, member: int, direction: int) -> int:
    """Return the particle across one of a cell's six faces, or NONE.

    Direction 6 is the cell itself, which two particles at a surface may share.
    """
    cell = wp.vec3i(lattice.place[member])
    if direction < 6:
        axis = direction >> 1
        cell[axis] += 2 * (direction & 1) - 1
        if cell[axis] < 0 or cell[axis] >= lattice.occupant.shape[axis]:
            return NONE
    return lattice.occupant[cell[0], cell[1], cell[2]]
