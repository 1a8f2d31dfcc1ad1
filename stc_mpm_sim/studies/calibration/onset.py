"""Put a force curve's zero of time at its onset."""

import numpy as np
from scipy import ndimage

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.studies.calibration.curve_files import Curve

ONSET_SHARE = 0.1  # of the measured peak


def tare(curve: Curve) -> tuple[Curve, float]:
    """Remove a sensor's offset and make pressing positive. Also returns the peak, with spikes filtered out."""
    smooth = ndimage.median_filter(curve.force, max(5, len(curve.force) // 100 * 2 + 1), mode="mirror")
    excursion = smooth - smooth[0]
    sign = np.sign(excursion[np.abs(excursion).argmax()])
    noise = 1.05 * np.median(np.abs(np.diff(curve.force)))  # a standard deviation, if the noise is white
    if not np.abs(excursion).max() > 5 * noise:
        raise InputError("the force curve never rises above its noise; it must start before the tool touches")
    first_rise = np.argmax(sign * excursion > max(ONSET_SHARE * np.abs(excursion).max(), 3 * noise))
    offset = np.median(curve.force[: max(1, 3 * first_rise // 4)])
    return Curve(curve.time, sign * (curve.force - offset)), float((sign * (smooth - offset)).max())


def onset_time(curve: Curve, peak: float) -> float | None:
    """When the force last passes a tenth of `peak` on its way to a third; None if it never does."""
    level = ONSET_SHARE * peak
    smooth = ndimage.median_filter(curve.force, 3, mode="nearest")
    risen = np.argmax(smooth >= min(peak / 3, smooth.max()))
    below = np.flatnonzero(smooth[:risen] < level)
    if smooth.max() <= level or not below.size:
        return None
    step = slice(below[-1], below[-1] + 2)
    return float(np.interp(level, smooth[step], curve.time[step]))
