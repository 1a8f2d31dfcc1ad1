"""Give the nodes at which two pieces touch the normal of their whole patch of contact.

A node's own normal runs between the two centroids that it sees. At the rim of a face that tilts outwards, so a sliding
piece would seem to meet a slope all round, and would climb. The nodes inside the patch have no such tilt.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.core.grid import NONE, PAIRS, Grid, claim
from stc_mpm_sim.core.model import State

wp.set_module_options(KERNEL_OPTIONS)

# The length of a patch's mean normal, from which it starts to count as flat, and is wholly so. One that wraps round a
# piece has a shorter one, and its nodes keep their own.
CURVED, FLAT = wp.constant(0.7), wp.constant(0.85)
# The cosine between a node's normal and the mean, from which it starts to count as on that face, and is wholly so.
APART, ALIKE = wp.constant(0.25), wp.constant(0.45)


@wp.func
def patch_weight(filled: wp.vec2) -> float:
    """Return a node's weight in its patch, from the shares of its space that the two pieces fill.

    At a rim a quarter or more is empty, and the node counts for a thirtieth or less.
    """
    return wp.min(filled) * wp.pow(wp.min(filled[0] + filled[1], 1.0), 12.0)


@wp.kernel
def _visit_patches(state: State, grid: Grid, aligns: bool, lanes: int) -> None:
    """Sum each patch's weighted normals, or else turn its nodes' normals to the sum."""
    world, lane = wp.tid()
    for index in range(lane, wp.where(state.fault[world] == 0, grid.used[world, PAIRS], 0), lanes):
        pair = grid.pairs[world, index]
        first, second = grid.field_blocks[world, pair.a].piece, grid.field_blocks[world, pair.b].piece
        if first == second:
            continue
        key = (wp.int64(wp.max(first, second)) << wp.int64(32)) | wp.int64(wp.min(first, second))
        patch, _new = claim(grid.patch_keys, world, key)
        if patch == NONE:
            continue
        sign = wp.where(first < second, 1.0, -1.0)
        if not aligns:
            normal = pair.normal * sign
            wp.atomic_add(grid.patch_normals, world, patch, wp.vec4(normal[0], normal[1], normal[2], 1.0) * pair.weight)
            continue
        total = grid.patch_normals[world, patch]
        mean = total[0:3] * (sign / wp.max(total[3], 1.0e-30))
        share = wp.smoothstep(CURVED, FLAT, wp.length(mean))
        share *= wp.smoothstep(APART, ALIKE, wp.dot(wp.normalize(mean), pair.normal))
        grid.pairs[world, index].normal = wp.normalize(wp.lerp(pair.normal, wp.normalize(mean), share))


def align_normals(state: State, grid: Grid, lanes: int) -> None:
    grid.patch_keys.zero_()
    grid.patch_normals.zero_()
    for aligns in (False, True):
        wp.launch(_visit_patches, (len(state.time), lanes), [state, grid, aligns, lanes])
