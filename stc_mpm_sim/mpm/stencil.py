"""The 27-node quadratic B-spline stencil on a tile: four-wide vectors on the CPU, atomics on CUDA."""

import warp as wp


@wp.func
def lowest_node(at: wp.vec3) -> wp.vec3i:
    """Of the stencil of a point that is `at` cells from its tile's corner."""
    return wp.vec3i(at - wp.vec3(0.5))


@wp.func
def spline_weights(offset: wp.vec3) -> wp.mat33:
    """[node, axis] for a point at `offset` in [0.5, 1.5)³ cells from the lowest node."""
    below = wp.vec3(1.5) - offset
    above = offset - wp.vec3(0.5)
    first = 0.5 * wp.cw_mul(below, below)
    last = 0.5 * wp.cw_mul(above, above)
    return wp.matrix_from_rows(first, wp.vec3(1.0) - first - last, last)


_SETUP = """
#if defined(__CUDA_ARCH__)
    typedef wp::vec4 lanes;
    #define LANES(v) (v)
#else
    typedef float lanes __attribute__((ext_vector_type(4), aligned(4)));
    #define LANES(v) lanes{(v).c[0], (v).c[1], (v).c[2], (v).c[3]}
#endif
    lanes* nodes = (lanes*)((char*)tiles.data + (size_t)world * tiles.strides[0]) + (size_t)tile * 512
        + lowest[0] * 64 + lowest[1] * 8 + lowest[2];
    const auto& w = weights.data;
"""


@wp.func_native(
    _SETUP
    + """
    lanes sum[3], along_y[3], along_z[3];
    #pragma unroll
    for (int i = 0; i < 3; ++i) {
        lanes line[3], tilt[3];
        #pragma unroll
        for (int j = 0; j < 3; ++j) {
            const lanes* n = nodes + i * 64 + j * 8;
            const lanes low = n[0] * w[0][2], high = n[2] * w[2][2];
            line[j] = n[1] * w[1][2] + (low + high);
            tilt[j] = high - low;
        }
        const lanes low = line[0] * w[0][1], high = line[2] * w[2][1];
        sum[i] = line[1] * w[1][1] + (low + high);
        along_y[i] = high - low;
        along_z[i] = tilt[0] * w[0][1] + tilt[1] * w[1][1] + tilt[2] * w[2][1];
    }
    const lanes low = sum[0] * w[0][0], high = sum[2] * w[2][0];
    const lanes mean = sum[1] * w[1][0] + (low + high);
    const lanes x = high - low - mean * centred[0];
    const lanes y = along_y[0] * w[0][0] + along_y[1] * w[1][0] + along_y[2] * w[2][0] - mean * centred[1];
    const lanes z = along_z[0] * w[0][0] + along_z[1] * w[1][0] + along_z[2] * w[2][0] - mean * centred[2];
    return wp::mat_t<4, 4, float>(mean[0], mean[1], mean[2], mean[3], x[0], x[1], x[2], x[3],
                                  y[0], y[1], y[2], y[3], z[0], z[1], z[2], z[3]);
    #undef LANES
"""
)
def _gather(
    tiles: wp.array3d[wp.vec4], world: int, tile: int, lowest: wp.vec3i, weights: wp.mat33, centred: wp.vec3
) -> wp.mat44: ...


@wp.func_native(
    _SETUP
    + """
    const lanes x = LANES(per_x), y = LANES(per_y), z = LANES(per_z);
    const lanes middle = LANES(value) - x * centred[0] - y * centred[1] - z * centred[2];
    const lanes y_low = y * -w[0][1], y_high = y * w[2][1], z_low = z * -w[0][2], z_high = z * w[2][2];
    #pragma unroll
    for (int i = 0; i < 3; ++i) {
        const lanes plane = (i == 0 ? middle - x : i == 1 ? middle : middle + x) * w[i][0];
        #pragma unroll
        for (int j = 0; j < 3; ++j) {
            const lanes line = j == 1 ? plane * w[j][1] : plane * w[j][1] + (j == 0 ? y_low : y_high) * w[i][0];
            const float weight = w[i][0] * w[j][1];
            lanes* n = nodes + i * 64 + j * 8;
#if defined(__CUDA_ARCH__)
            wp::atomic_add(n, line * w[0][2] + z_low * weight);
            wp::atomic_add(n + 1, line * w[1][2]);
            wp::atomic_add(n + 2, line * w[2][2] + z_high * weight);
#else
            n[0] += line * w[0][2] + z_low * weight;
            n[1] += line * w[1][2];
            n[2] += line * w[2][2] + z_high * weight;
#endif
        }
    }
    #undef LANES
"""
)
def _scatter(
    tiles: wp.array3d[wp.vec4],
    world: int,
    tile: int,
    lowest: wp.vec3i,
    weights: wp.mat33,
    centred: wp.vec3,
    value: wp.vec4,
    per_x: wp.vec4,
    per_y: wp.vec4,
    per_z: wp.vec4,
) -> None: ...


@wp.func
def gather(tiles: wp.array3d[wp.vec4], world: int, tile: int, at: wp.vec3) -> tuple[wp.vec3, wp.mat33]:
    """Σ w v, and Σ w v (node − point)ᵀ with offsets in cells."""
    lowest = lowest_node(at)
    offset = at - wp.vec3(lowest)
    s = _gather(tiles, world, tile, lowest, spline_weights(offset), offset - wp.vec3(1.0))
    moments = wp.mat33(s[1, 0], s[2, 0], s[3, 0], s[1, 1], s[2, 1], s[3, 1], s[1, 2], s[2, 2], s[3, 2])
    return wp.vec3(s[0, 0], s[0, 1], s[0, 2]), moments


@wp.func
def scatter(
    tiles: wp.array3d[wp.vec4], world: int, tile: int, at: wp.vec3, value: wp.vec3, slope: wp.mat33, mass: float
) -> None:
    """Add w (value + slope (node − point), mass) to each node, with offsets in cells."""
    lowest = lowest_node(at)
    offset = at - wp.vec3(lowest)
    _scatter(
        tiles,
        world,
        tile,
        lowest,
        spline_weights(offset),
        offset - wp.vec3(1.0),
        wp.vec4(value[0], value[1], value[2], mass),
        wp.vec4(slope[0, 0], slope[1, 0], slope[2, 0], 0.0),
        wp.vec4(slope[0, 1], slope[1, 1], slope[2, 1], 0.0),
        wp.vec4(slope[0, 2], slope[1, 2], slope[2, 2], 0.0),
    )
