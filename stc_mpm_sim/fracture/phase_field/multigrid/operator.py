"""The symmetric 7-point operator (A x)ᵢ = screeningᵢ xᵢ + Σⱼ conductanceᵢⱼ (xᵢ − xⱼ), and how its cells are stored.

Four cells along the last axis make a *pack*, one `vec4`, so that a CPU works on them at once. A field is a flat
(worlds, packs) array with a plane of zeros at each end. Nothing conducts through the box's faces or into the
cells that pad a row, so a stencil needs no test for the boundary.
"""

import warp as wp

from stc_mpm_sim.core.device import KERNEL_OPTIONS

wp.set_module_options(KERNEL_OPTIONS)

PACK = wp.constant(4)
_MOST_LANES = 32768  # per world on CUDA. Each lane ends a dot product with an atomic addition.


@wp.struct
class Operator:
    shape: wp.vec3i  # planes, rows in a plane, packs in a row
    # The box's packs are range(begin, end), and `begin` is also the size of a plane.
    begin: int
    end: int
    lanes: int  # threads that share a world
    screening: wp.array2d[wp.vec4]
    # The conductance from each cell to the next along an axis.
    to_next_plane: wp.array2d[wp.vec4]
    to_next_row: wp.array2d[wp.vec4]
    to_next_cell: wp.array2d[wp.vec4]
    inverse_diagonal: wp.array2d[wp.vec4]  # 0 in a cell that takes no part


def allocate_operator(worlds: int, shape: tuple[int, ...]) -> Operator:
    """Allocate a zero operator on a box whose `shape` counts planes, rows and packs."""
    matrix = Operator()
    planes, rows, packs = shape
    matrix.shape = wp.vec3i(planes, rows, packs)
    matrix.begin, matrix.end = rows * packs, (planes + 1) * rows * packs
    matrix.lanes = min(matrix.end - matrix.begin, _MOST_LANES) if wp.get_device().is_cuda else 1
    for name in ("screening", "to_next_plane", "to_next_row", "to_next_cell", "inverse_diagonal"):
        setattr(matrix, name, wp.zeros((worlds, matrix.end + matrix.begin), dtype=wp.vec4))
    return matrix


def allocate_field(matrix: Operator) -> wp.array:
    return wp.zeros_like(matrix.screening)


def threads(matrix: Operator) -> tuple[int, int]:
    """Return the dimensions of a launch over an operator's packs."""
    return matrix.screening.shape[0], matrix.lanes


@wp.func
def pack_at(matrix: Operator, place: wp.vec3i) -> int:
    return (place[0] + 1) * matrix.begin + place[1] * matrix.shape[2] + place[2]


@wp.func
def place_of(matrix: Operator, pack: int) -> wp.vec3i:
    """Return a pack's plane, its row, and its position in the row."""
    within = pack % matrix.begin
    return wp.vec3i(pack // matrix.begin - 1, within // matrix.shape[2], within % matrix.shape[2])


# Native, because Warp's indexing takes most of a sweep's time on the CPU, and clang only half vectorises it.
@wp.func_native(
    """
#if defined(__CUDA_ARCH__)
    typedef wp::vec4 four;
    #define TIMES(a, b) wp::cw_mul(a, b)
#else
    typedef float four __attribute__((ext_vector_type(4), aligned(4)));
    #define TIMES(a, b) ((a) * (b))
#endif
    const auto at = [&](const wp::array_t<wp::vec4>& values, long long cells_on) -> four {
        const float* first = (const float*)values.data + 4 * ((long long)world * field.shape[1] + pack);
        return *(const four*)(first + cells_on);
    };
    const four here = at(field, 0);
    const auto outflow = [&](const wp::array_t<wp::vec4>& conductance, long long stride) -> four {
        return TIMES(at(conductance, 0), here - at(field, stride))
            + TIMES(at(conductance, -stride), here - at(field, -stride));
    };
    four total = TIMES(at(matrix.screening, 0), here) + outflow(matrix.to_next_cell, 1)
        + outflow(matrix.to_next_row, 4 * matrix.shape[2]);
    if (matrix.shape[0] > 1)
        total = total + outflow(matrix.to_next_plane, 4 * matrix.begin);
    return wp::vec4(total[0], total[1], total[2], total[3]);
    #undef TIMES
"""
)
def product(matrix: Operator, field: wp.array2d[wp.vec4], world: int, pack: int) -> wp.vec4:  # type: ignore[empty-body]
    """Return one pack of A × field. Taking differences first keeps the screening, which float32 would else lose."""
    ...


@wp.func
def invert_diagonal(matrix: Operator, world: int, pack: int) -> None:
    """Fill one pack of `inverse_diagonal`, once the neighbouring packs have their conductances."""
    onward = matrix.to_next_cell[world, pack]
    backward = wp.vec4(matrix.to_next_cell[world, pack - 1][3], onward[0], onward[1], onward[2])
    diagonal = matrix.screening[world, pack] + onward + backward
    diagonal += matrix.to_next_row[world, pack] + matrix.to_next_row[world, pack - matrix.shape[2]]
    diagonal += matrix.to_next_plane[world, pack] + matrix.to_next_plane[world, pack - matrix.begin]
    inverse = wp.vec4()
    for cell in range(PACK):
        inverse[cell] = wp.where(diagonal[cell] > 0.0, 1.0 / diagonal[cell], 0.0)
    matrix.inverse_diagonal[world, pack] = inverse
