"""On the CPU, a tile's particles pass through the transfer in batches, which fit in the first-level cache.

The stencil is fastest with one particle's node in a vector, and the stress with one entry of several particles in
a vector. So a batch is gathered, turned into rows, worked on by loops that the compiler vectorises, turned back,
and scattered. This file only moves the data.
"""

import platform

import warp as wp

from stc_mpm_sim.mpm.stencil import GATHER, QUADS, SCATTER, WEIGHTS

BATCH = wp.constant(32)  # particles

# The first row of each quantity. A matrix whose columns are quads takes twelve rows, and F − I takes nine.
MOMENTS, STRESS, MATERIAL, GRAD_U = (wp.constant(row) for row in (0, 12, 24, 28))
_ROWS, _QUADS_EACH = 37, 10
# After the particles' numbers and their quads come four rows for a law's response, and one for each float of its state.
RESPONSE = wp.constant(_ROWS + 1 + 4 * _QUADS_EACH)
LAW_STATE = wp.constant(RESPONSE + 4)
_WIDTH = wp.constant(4 if platform.machine() in ("aarch64", "arm64") else 8)  # floats in a vector


def batch_floats(law_state_floats: int) -> int:
    return BATCH * (LAW_STATE + law_state_floats)


@wp.func
def padded(count: int) -> int:
    """So that no loop over a batch ends in a scalar tail. What the extra members hold is never read."""
    return (count + (_WIDTH - 1)) & -_WIDTH


# Stencils are found in a loop of their own, so that the long loops need not wait for them.
_SAVE_STENCIL = f"""{WEIGHTS}
    own[5] = w[0], own[6] = w[1], own[7] = w[2], own[8] = centred;
    *(indices*)&own[9] = __builtin_convertvector(corner, indices);
"""
_LOAD_STENCIL = """
    const quad w[3] = {own[5], own[6], own[7]}, centred = own[8];
    const int* const corner = (const int*)&own[9];
    const int lowest = corner[0] * 64 + corner[1] * 8 + corner[2];
"""


def _on_cpu(code: str) -> str:
    return f"""
#if !defined(__CUDA_ARCH__)
    {QUADS}
    constexpr int BATCH = {BATCH}, MOMENTS = {MOMENTS}, MATERIAL = {MATERIAL}, GRAD_U = {GRAD_U};
    typedef int indices __attribute__((ext_vector_type(4), aligned(4), may_alias));
    typedef float Row[BATCH];
    Row* const rows = (Row*)batch;
    int* const ids = (int*)rows[{_ROWS}];
    const auto quads = (quad (*)[{_QUADS_EACH}])rows[{_ROWS + 1}];  // three columns, velocity, `at`, a stencil
    const auto load3 = [](const void* from) {{ return *(const quad*)from; }};  // `sparse_zeros` pads its arrays
    const auto store3 = [](void* to, quad q) {{ __builtin_memcpy(to, &q, 12); }};
    const auto transpose = [](quad* q) {{
        const auto low = [](quad a, quad b) {{ return __builtin_shufflevector(a, b, 0, 4, 1, 5); }};
        const auto high = [](quad a, quad b) {{ return __builtin_shufflevector(a, b, 2, 6, 3, 7); }};
        const quad a = low(q[0], q[2]), b = low(q[1], q[3]), c = high(q[0], q[2]), d = high(q[1], q[3]);
        q[0] = low(a, b), q[1] = high(a, b), q[2] = low(c, d), q[3] = high(c, d);
    }};
    // Four particles from `first`, to or from `height` rows. The last particle stands in for any beyond it.
    const auto to_rows = [&](int row, int height, int first, int count, auto read) {{
        quad q[4];
        for (int n = 0; n < 4; ++n) q[n] = read(wp::min(first + n, count - 1));
        transpose(q);
        for (int n = 0; n < height; ++n) *(quad*)&rows[row + n][first] = q[n];
    }};
    const auto from_rows = [&](int row, int first, int count, auto write) {{
        quad q[4];
        for (int n = 0; n < 4; ++n) q[n] = *(quad*)&rows[row + n][first];
        transpose(q);
        for (int n = 3; n >= 0; --n) write(wp::min(first + n, count - 1), q[n]);
    }};
    {code}
#else
    return 0;
#endif
"""


@wp.func_native(f"return ((float*)batch + row * {BATCH})[member];")
def entry(batch: wp.uint64, row: int, member: int) -> float: ...  # type: ignore[empty-body]


@wp.func_native(f"((float*)batch + row * {BATCH})[member] = value;")
def set_entry(batch: wp.uint64, row: int, member: int, value: float) -> None: ...


@wp.func_native(f"return ((int*)batch + {_ROWS * BATCH})[member];")
def particle_in(batch: wp.uint64, member: int) -> int: ...  # type: ignore[empty-body]


@wp.func_native(f"((int*)batch + {_ROWS * BATCH})[member] = particle;")
def set_particle_in(batch: wp.uint64, member: int, particle: int) -> None: ...


@wp.func_native(
    _on_cpu("""
    quad most = all(0.0f);
    for (int first = 0; first < count; first += 4) most = __builtin_elementwise_max(most, *(quad*)&rows[row][first]);
    return __builtin_reduce_max(most) > limit;
""")
)
def any_over(batch: wp.uint64, row: int, count: int, limit: float) -> bool: ...  # type: ignore[empty-body]


@wp.func
def vector_entry(batch: wp.uint64, row: int, member: int) -> wp.vec3:
    return wp.vec3(entry(batch, row, member), entry(batch, row + 1, member), entry(batch, row + 2, member))


@wp.func
def set_vector_entry(batch: wp.uint64, row: int, member: int, value: wp.vec3) -> None:
    for axis in range(3):
        set_entry(batch, row + axis, member, value[axis])


@wp.func
def matrix_entry(batch: wp.uint64, row: int, member: int) -> wp.mat33:
    """Read a member's matrix from the twelve rows that start at `row`, which is MOMENTS or STRESS."""
    x = vector_entry(batch, row, member)
    return wp.matrix_from_cols(x, vector_entry(batch, row + 4, member), vector_entry(batch, row + 8, member))


@wp.func
def set_matrix_entry(batch: wp.uint64, row: int, member: int, value: wp.mat33) -> None:
    for column in range(3):
        set_vector_entry(batch, row + 4 * column, member, wp.transpose(value)[column])


@wp.func
def grad_u_entry(batch: wp.uint64, member: int) -> wp.mat33:
    x = vector_entry(batch, GRAD_U, member)
    return wp.matrix_from_rows(x, vector_entry(batch, GRAD_U + 3, member), vector_entry(batch, GRAD_U + 6, member))


@wp.func
def set_grad_u_entry(batch: wp.uint64, member: int, value: wp.mat33) -> None:
    for row in range(3):
        set_vector_entry(batch, GRAD_U + 3 * row, member, value[row])


@wp.func_native(
    _on_cpu(f"""
    for (int member = 0; member < count; ++member) {{
        quad* const own = quads[member];
        own[3] = load3(travels.data + ids[member]), own[4] = load3(anchors.data + ids[member]);
        const quad at = own[4] + own[3] * per_cell;
        {_SAVE_STENCIL}
    }}
    for (int member = 0; member < count; ++member) {{
        quad* const own = quads[member];
        {_LOAD_STENCIL}
        {GATHER}
        const quad travel = own[3] + mean * substep;
        own[0] = x, own[1] = y, own[2] = z, own[3] = mean, own[4] += travel * per_cell;
        store3(travels.data + ids[member], travel);
        store3(velocities.data + ids[member], mean);
    }}
    for (int first = 0; first < count; first += 4)
        for (int column = 0; column < 3; ++column)
            to_rows(MOMENTS + 4 * column, 3, first, count, [&](int member) {{ return quads[member][column]; }});
    return 0;
""")
)
def gather_batch(  # type: ignore[empty-body]
    batch: wp.uint64,
    count: int,
    address: wp.uint64,
    anchors: wp.array[wp.vec3],
    travels: wp.array[wp.vec3],
    velocities: wp.array[wp.vec3],
    per_cell: float,
    substep: float,
) -> int:
    """Move the particles with the tile's velocity, and fill MOMENTS."""
    ...


@wp.func_native(
    _on_cpu("""
    for (int member = 0; member < count; ++member)
        quads[member][3] = load3(velocities.data + ids[member]), quads[member][4] = load3(anchors.data + ids[member]);
    return 0;
""")
)
def resume_batch(  # type: ignore[empty-body]
    batch: wp.uint64, count: int, anchors: wp.array[wp.vec3], velocities: wp.array[wp.vec3]
) -> int:
    """Load the batch's stored velocities and places, for a P2G with no G2P before it. The caller fills MOMENTS."""
    ...


@wp.func_native(
    _on_cpu("""
    for (int first = 0; first < count; first += 4) {
        const auto grad_u = [&](int member) { return (const float*)(gradients.data + ids[member]); };
        to_rows(GRAD_U, 4, first, count, [&](int member) { return *(const quad*)grad_u(member); });
        to_rows(GRAD_U + 4, 4, first, count, [&](int member) { return *(const quad*)(grad_u(member) + 4); });
        to_rows(MATERIAL, 3, first, count, [&](int member) {
            return *(const quad*)(constants + stride * materials.data[ids[member]]);
        });
    }
    for (int member = 0; member < count; ++member) {
        rows[GRAD_U + 8][member] = gradients.data[ids[member]].data[2][2];
        rows[MATERIAL + 3][member] = volumes.data[ids[member]];
    }
    return 0;
""")
)
def load_batch(  # type: ignore[empty-body]
    batch: wp.uint64,
    count: int,
    gradients: wp.array[wp.mat33],
    volumes: wp.array[float],
    materials: wp.array[wp.uint8],
    constants: wp.uint64,
    stride: int,
) -> int:
    """Fill GRAD_U, and MATERIAL with the shear and bulk moduli, the density and the volume."""
    ...


@wp.func_native(
    _on_cpu("""
    for (int first = 0; first < count; first += 4) {
        const auto grad_u = [&](int member) { return (float*)(gradients.data + ids[member]); };
        from_rows(GRAD_U, first, count, [&](int member, quad q) { *(quad*)grad_u(member) = q; });
        from_rows(GRAD_U + 4, first, count, [&](int member, quad q) { *(quad*)(grad_u(member) + 4) = q; });
    }
    for (int member = 0; member < count; ++member) gradients.data[ids[member]].data[2][2] = rows[GRAD_U + 8][member];
    return 0;
""")
)
def store_grad_u(batch: wp.uint64, count: int, gradients: wp.array[wp.mat33]) -> int: ...  # type: ignore[empty-body]


@wp.func_native(
    _on_cpu(f"""
    for (int first = 0; first < count; first += 4)
        for (int column = 0; column < 3; ++column)
            from_rows(MOMENTS + 4 * column, first, count, [&](int member, quad q) {{ quads[member][column] = q; }});
    quad least = all(6.0f), most = all(1.0f), sum = all(0.0f);
    for (int member = 0; member < count; ++member) {{
        quad* const own = quads[member];
        const quad at = own[4];
        {_SAVE_STENCIL}
        least = __builtin_elementwise_min(least, at), most = __builtin_elementwise_max(most, at), sum += at;
    }}
    if (!(sum[0] + sum[1] + sum[2] > 0.0f)) return -2;
    int planes = 0;
    for (int axis = 0; axis < 3; ++axis) {{
        if (!(least[axis] > 0.5f && most[axis] < 6.5f)) return -1;
        planes |= ((8 << (int)(most[axis] - 0.5f)) - (1 << (int)(least[axis] - 0.5f))) << 8 * axis;
    }}
    for (int member = 0; member < count; ++member) {{
        const quad* const own = quads[member];
        const quad x = own[0], y = own[1], z = own[2];
        {_LOAD_STENCIL}
        quad value = own[3];
        value[3] = 1.0f;
        value *= rows[MATERIAL + 2][member] * rows[MATERIAL + 3][member];
        {SCATTER}
    }}
    return planes;
""")
)
def scatter_batch(batch: wp.uint64, count: int, address: wp.uint64) -> int:  # type: ignore[empty-body]
    """Scatter mass, momentum, and the affine momentum in MOMENTS, to the tile at `address`.

    Return the planes of nodes touched; or −1 if a particle left the tile, or −2 for a NaN.
    """
    ...


@wp.func_native(
    """
#if !defined(__CUDA_ARCH__)
    for (int x = planes & 255; x; x &= x - 1)
        for (int y = planes >> 8 & 255; y; y &= y - 1)
            for (int half = 0; half < 128; half += 64) {
                const int offset = __builtin_ctz(x) * 1024 + __builtin_ctz(y) * 128 + half;
                __builtin_prefetch((char*)velocity + offset), __builtin_prefetch((char*)momentum + offset, 1);
            }
#endif
"""
)
def prefetch_tile(velocity: wp.uint64, momentum: wp.uint64, planes: int) -> None:
    """Fetch a tile's touched nodes into the cache, since another core's grid update may have had them last."""
    ...
