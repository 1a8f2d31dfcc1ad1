"""Herschel–Bulkley flow, after Yue et al. (2015): in shear, τ = τ_y + consistency × γ̇^power."""

import warp as wp

from stc_mpm_sim.materials.stretches import MAX_ITERATIONS


@wp.func
def relaxed_stress(excess: float, shear: float, consistency: float, power: float, substep: float) -> float:
    """The part of a trial shear stress's `excess` over τ_y that flows away in one backward Euler step, in Pa.

    Its share u solves u + c u^power = 1. In ln u that is convex for any power, so Newton's method falls to the root
    from an upper bound, and nothing overflows.
    """
    if consistency == 0.0:
        return excess
    if power == 1.0:
        return excess * shear * substep / (shear * substep + consistency)
    log_c = wp.log(consistency / excess) + power * wp.log(excess / (shear * substep))
    log_share = float(wp.min(0.0, -log_c / power))
    for _ in range(MAX_ITERATIONS):
        share, viscous = wp.exp(log_share), wp.exp(log_c + power * log_share)
        step = (share + viscous - 1.0) / (share + power * viscous)
        if step < 1.0e-3:
            return excess * share * (1.0 - step)
        log_share -= step
    return excess * wp.exp(log_share)
