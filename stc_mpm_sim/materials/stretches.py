"""Measures of stretch, with no SVD. Each is stored less the identity, so that small strains survive float32."""

import warp as wp

MAX_ITERATIONS = wp.constant(24)  # only an inverted or diverged particle takes so many
SMALL = wp.constant(0.0016)  # the squared norm of a strain up to which a short series does


@wp.func
def isotropic(value: float) -> wp.mat33:
    return wp.diag(wp.vec3(value))


@wp.func
def deviator(tensor: wp.mat33) -> wp.mat33:
    return tensor - isotropic(wp.trace(tensor) * (1.0 / 3.0))


@wp.func
def symmetric_product(a: wp.mat33, b: wp.mat33) -> wp.mat33:
    """a bᵀ, where that is symmetric: a = b, or two symmetric tensors with the same axes."""
    xy, yz, zx = wp.dot(a[0], b[1]), wp.dot(a[1], b[2]), wp.dot(a[2], b[0])
    return wp.mat33(wp.dot(a[0], b[0]), xy, zx, xy, wp.dot(a[1], b[1]), yz, zx, yz, wp.dot(a[2], b[2]))


@wp.func
def _quotient(a: wp.mat33, b: wp.mat33) -> wp.mat33:
    """a b⁻¹ of symmetric tensors with the same axes."""
    first = wp.cross(b[1], b[2])
    cofactors = wp.matrix_from_rows(first, wp.cross(b[2], b[0]), wp.cross(b[0], b[1]))
    return symmetric_product(a, cofactors) * (1.0 / wp.dot(b[0], first))


@wp.func
def volume_change(grad_u: wp.mat33) -> float:
    """J − 1, from the invariants of F − I."""
    s = grad_u
    minors = s[0, 0] * s[1, 1] + s[1, 1] * s[2, 2] + s[2, 2] * s[0, 0]
    minors -= s[0, 1] * s[1, 0] + s[1, 2] * s[2, 1] + s[2, 0] * s[0, 2]
    return wp.trace(s) + minors + wp.determinant(s)


@wp.func
def volume_terms(change: float) -> wp.vec2:
    """(ln J, J^(−2/3)) from J − 1. With no branch and no library call, a CPU does several particles at once."""
    # J = 2^octaves (1 + x), with 1 + x within √2 of 1. Near J = 1, x is the argument itself, and loses no digits.
    bits = wp.cast(1.0 + change, wp.int32)
    octaves = (bits - 0x3F3504F3) >> 23
    x = wp.where(octaves == 0, change, wp.cast(bits - (octaves << 23), wp.float32) - 1.0)
    z = x / (2.0 + x)
    zz = z * z
    log_j = float(octaves) * wp.LN2 + z * (2.0 + zz * (2.0 / 3.0 + zz * (2.0 / 5.0 + zz * (2.0 / 7.0))))
    # And e^power = 2^doublings e^y, with |y| under ln √2.
    power = log_j * (-2.0 / 3.0)
    doublings = wp.rint(power * wp.LOG2E)
    y = power - doublings * wp.LN2
    yy = y * y
    series = (1.0 + y) + yy * ((0.5 + y * (1.0 / 6.0)) + yy * (1.0 / 24.0 + y * (1.0 / 120.0) + yy * (1.0 / 720.0)))
    scale = wp.cast(wp.cast(doublings + 12583039.0, wp.int32) << 23, wp.float32)  # 1.5 × 2²³ + 127 leaves its exponent
    return wp.vec2(wp.where(change > -1.0, log_j, wp.nan), series * scale)


@wp.func
def squared_stretch(grad_u: wp.mat33) -> wp.mat33:
    """F Fᵀ − I, from F − I."""
    return grad_u + wp.transpose(grad_u) + symmetric_product(grad_u, grad_u)


@wp.func
def square_root(squared: wp.mat33) -> wp.mat33:
    """V − I from V² − I, by Cayley–Hamilton: (V² + I₂) V = I₁ V² + I₃, with V's invariants."""
    trace = wp.trace(squared)
    minors = 0.5 * (trace * trace - wp.ddot(squared, squared))
    growth = trace + minors + wp.determinant(squared)
    third = growth / (1.0 + wp.sqrt(1.0 + growth))  # I₃ − 1
    # I₁ − 3 is the greatest root of a quartic, so Newton's method falls to it from this upper bound.
    first = float(0.5 * trace)
    for _ in range(MAX_ITERATIONS):
        second = first * (3.0 + 0.5 * first) - 0.5 * trace  # I₂ − 3
        miss = second * (6.0 + second) - 2.0 * first * (1.0 + third) - (6.0 * third + 2.0 * trace + minors)
        step = miss / ((6.0 + 2.0 * second) * (3.0 + first) - 2.0 * (1.0 + third))
        first -= step
        if step < 1.0e-4:
            break
    second = first * (3.0 + 0.5 * first) - 0.5 * trace
    return _quotient(squared * (2.0 + first) + isotropic(first + third - second), squared + isotropic(4.0 + second))


@wp.func
def _large_hencky_strain(squared: wp.mat33) -> wp.mat33:
    """ln V = artanh((V² − I)/(V² + I)), after taking roots until the series is short."""
    reduced, scale = wp.mat33(squared), float(1.0)
    for _ in range(MAX_ITERATIONS):
        if not wp.ddot(reduced, reduced) > 0.12:
            break
        reduced = square_root(reduced)
        scale *= 2.0
    z = _quotient(reduced, reduced + isotropic(2.0))
    zz = symmetric_product(z, z)
    tail = isotropic(1.0 / 3.0) + symmetric_product(zz, isotropic(0.2) + zz * (1.0 / 7.0))
    return (z + symmetric_product(symmetric_product(z, zz), tail)) * scale


@wp.func(inline=True)
def small_hencky_strain(squared: wp.mat33) -> wp.mat33:
    """ln V from a SMALL V² − I."""
    fourth = symmetric_product(squared, squared)
    return squared * 0.5 + symmetric_product(fourth, isotropic(-0.25) + squared * (1.0 / 6.0) - fourth * 0.125)


@wp.func(inline=True)
def hencky_strain(grad_u: wp.mat33) -> wp.mat33:
    """ln V in the world's axes, from F − I, where F = V R."""
    squared = squared_stretch(grad_u)
    if wp.ddot(squared, squared) > SMALL:
        return _large_hencky_strain(squared)
    return small_hencky_strain(squared)


@wp.func(inline=True)
def slightly_stretched_by(grad_u: wp.mat33, change: wp.mat33) -> wp.mat33:
    """As `stretched_by`, for a SMALL change, and with no branch."""
    factor = change + symmetric_product(symmetric_product(change, change), isotropic(0.5) + change * (1.0 / 6.0))
    return grad_u + (factor + factor * grad_u)


@wp.func(inline=True)
def stretched_by(grad_u: wp.mat33, change: wp.mat33) -> wp.mat33:
    """exp(change) F − I. A change with V's axes adds to the Hencky strain, and leaves the rotation."""
    small, size, halvings = wp.mat33(change), wp.ddot(change, change), int(0)
    while size > 1.0e-6 and halvings < MAX_ITERATIONS:
        small *= 0.5
        size *= 0.25
        halvings += 1
    factor = small + symmetric_product(small, small) * 0.5
    for _ in range(halvings):
        factor = factor * 2.0 + symmetric_product(factor, factor)
    return grad_u + (factor + factor * grad_u)
