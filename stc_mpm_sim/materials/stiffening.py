"""Fung's stiffening of a spring whose energy would be μ/2 x: it is μ/2 w(x), with w = (e^(b x) − 1)/b.

The substep is fixed, so the stiffness must have a bound. Once the slope of the stress against the strain √x has grown
by the `limit`, it grows no more. The energy stays convex, and its first two derivatives continuous.
"""

import math

import warp as wp
from scipy.special import lambertw

from stc_mpm_sim.materials.food_config import StiffeningConfig


@wp.struct
class Stiffening:
    exponent: float  # b
    knee: float  # the b x at which the slope reaches its limit
    limit: float
    shortfall: float  # of w′ from the limit, at the knee


def stiffening_row(config: StiffeningConfig | None) -> tuple[float, float, float, float]:
    """Return a `Stiffening`. With no config it leaves a spring as it is."""
    if not (config and config.exponent and config.limit):
        return 1.0, 0.0, 1.0, 0.0
    knee = max(lambertw(config.limit * math.sqrt(math.e) / 2).real - 0.5, 0.0)  # the root of e^y (1 + 2 y) = limit
    return config.exponent, knee, config.limit, config.limit - math.exp(knee)


def stress_factor(config: StiffeningConfig, strain_squared: float) -> float:
    """Return w′(x) on the host."""
    exponent, knee, limit, shortfall = stiffening_row(config)
    power = exponent * strain_squared
    return math.exp(power) if power <= knee else limit - shortfall * math.sqrt(knee / power)


@wp.func(inline=True)
def stiffened(stiffening: Stiffening, strain_squared: float) -> wp.vec2:
    """Return (w′, w) at x. With no branch and no library call, a CPU does several particles at once."""
    power = stiffening.exponent * strain_squared
    part = wp.min(power, stiffening.knee) * (1.0 / 16.0)
    growth = part + part * part * (0.5 + part * (1.0 / 6.0 + part * (1.0 / 24.0 + part * (1.0 / 120.0))))
    for _ in range(4):  # e^y − 1, by doubling y
        growth = growth * (2.0 + growth)
    # Springs with the same strain share its root and that root's inverse, which are the dearest part.
    strain, knee_strain = wp.sqrt(wp.max(strain_squared, 1.0e-30)), wp.sqrt(stiffening.knee / stiffening.exponent)
    factor = 1.0 + growth + stiffening.shortfall * wp.max(1.0 - knee_strain * (1.0 / strain), 0.0)
    mean = strain * (stiffening.exponent * knee_strain)  # √(power × knee)
    linear = stiffening.limit * (power - stiffening.knee) - 2.0 * stiffening.shortfall * (mean - stiffening.knee)
    return wp.vec2(factor, (growth + wp.where(power > stiffening.knee, linear, 0.0)) * (1.0 / stiffening.exponent))
