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
    """(ln J, J^(−2/3)) from J − 1. Near J = 1 a series is faster than the library, and loses no digits."""
    if wp.abs(change) < 0.08:
        # Terms are paired so that few of them wait on each other.
        x = change
        xx = x * x
        log_j = (x - 0.5 * xx) + (x * xx) * ((1.0 / 3.0 - 0.25 * x) + xx * (0.2 - x * (1.0 / 6.0)))
        tail = (5.0 / 9.0 - x * (40.0 / 81.0)) + xx * (110.0 / 243.0 - x * (308.0 / 729.0))
        return wp.vec2(log_j, (1.0 - x * (2.0 / 3.0)) + xx * tail)
    log_j = wp.log(1.0 + change)
    return wp.vec2(log_j, wp.exp(log_j * (-2.0 / 3.0)))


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
