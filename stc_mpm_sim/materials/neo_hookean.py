"""The compressible Neo-Hookean solid: ψ = μ/2 (J^(−2/3) tr(F Fᵀ) − 3) + K/2 (ln J)².

Everything takes the displacement gradient F − I, so that small strains survive float32.
"""

import warp as wp


@wp.func
def volume_change(strain: wp.mat33) -> float:
    """J − 1, from the invariants of F − I."""
    s = strain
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
def kirchhoff_stress(strain: wp.mat33, shear: float, bulk: float) -> wp.mat33:
    """τ in Pa. NaN where the material is inverted, which stops its world."""
    terms = volume_terms(volume_change(strain))
    stretch = strain + wp.transpose(strain) + strain * wp.transpose(strain)  # F Fᵀ − I
    scale = shear * terms[1]
    pressure = bulk * terms[0] - scale * wp.trace(stretch) * (1.0 / 3.0)
    return scale * stretch + wp.diag(wp.vec3(pressure))


@wp.func
def split_energy(strain: wp.mat33, shear: float, bulk: float) -> wp.vec2:
    """J/m³: (of distortion and expansion, of volumetric compression)."""
    terms = volume_terms(volume_change(strain))
    # With B the isochoric F Fᵀ, det B = 1 turns tr B − 3 into terms of second order, which keep their digits.
    stretch = strain + wp.transpose(strain) + strain * wp.transpose(strain)
    deviator = terms[1] * (stretch - wp.diag(wp.vec3(wp.trace(stretch) / 3.0)))
    mean = terms[1] * (1.0 + wp.trace(stretch) / 3.0)
    excess = (0.5 * mean * wp.ddot(deviator, deviator) - wp.determinant(deviator)) / (mean * mean + mean + 1.0)
    volumetric = 0.5 * bulk * terms[0] * terms[0]
    return (
        wp.vec2(1.5 * shear * excess, 0.0) + wp.where(terms[0] > 0.0, wp.vec2(1.0, 0.0), wp.vec2(0.0, 1.0)) * volumetric
    )
