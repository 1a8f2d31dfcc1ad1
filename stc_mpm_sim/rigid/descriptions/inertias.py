"""Mend the harmless faults in the inertias of a URDF's links, and name the links with others."""

from collections.abc import Iterator

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from stc_mpm_sim.core.errors import InputError

FRAME_MASS = 1e-4  # kg, for a moving frame, since MuJoCo moves nothing that is massless
MIN_MOMENT = 1e-10  # kg m²
# The largest principal moment may pass the sum of the others by either of these, as rounding and placeholders make it.
HARMLESS_SHARE = 0.1
HARMLESS_EXCESS = 1e-4  # kg m²


def mend_inertias(spec: mujoco.MjSpec, *, from_shapes: bool) -> None:
    """A link with no <inertial> is massless, as in ROS, unless the file asks MuJoCo to weigh it `from_shapes`."""
    moving = {link.name for joint in spec.joints for link in (joint.parent, *joint.parent.find_all("body"))}
    for link in spec.bodies[1:]:
        if link.explicitinertial:
            _mend_moments(link, strict=link.name in moving and not spec.compiler.balanceinertia)
        elif not from_shapes:
            link.explicitinertial, link.ipos = True, np.zeros(3)
    for joint in spec.joints:
        link, rigid = joint.parent, list(_fixed_to(joint.parent))
        geoms = [geom for part in rigid for geom in part.geoms]
        if any(part.mass > mujoco.mjMINVAL for part in rigid) or (from_shapes and any(g.contype for g in geoms)):
            continue
        if geoms and not spec.compiler.boundmass:
            raise InputError(
                f"link {link.name!r} moves and has a shape, but no mass; give it an <inertial>, or add "
                '<mujoco><compiler inertiafromgeom="auto"/></mujoco> to the <robot> '
                "to weigh the collision shapes of such links as water"
            )
        link.explicitinertial, link.mass = True, FRAME_MASS
        link.ipos, link.inertia = np.zeros(3), np.full(3, MIN_MOMENT)


def _fixed_to(link: mujoco.MjsBody) -> Iterator[mujoco.MjsBody]:
    yield link
    for child in link.bodies:
        if not child.joints:
            yield from _fixed_to(child)


def _mend_moments(link: mujoco.MjsBody, *, strict: bool) -> None:
    tensor = (
        np.diag(link.inertia) if np.isnan(link.fullinertia[0]) else link.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
    )
    if not (0 <= link.mass < np.inf and np.isfinite(tensor).all()):
        raise InputError(
            f"link {link.name!r} has a negative mass, or an inertia that is no number; correct its <inertial>"
        )
    moments, axes = np.linalg.eigh(tensor if link.mass else np.zeros((3, 3)))
    # The mass's second moments along the principal axes, of which a real body has none below zero.
    spreads = moments.sum() / 2 - moments
    if strict and -2 * spreads.min() > max(HARMLESS_SHARE * moments.max(), HARMLESS_EXCESS):
        raise InputError(
            f"link {link.name!r} has principal moments of inertia {', '.join(f'{m:.3g}' for m in moments)} kg m², "
            "but no body has one above the sum of the other two; correct its <inertia>, or add "
            '<mujoco><compiler balanceinertia="true"/></mujoco> to the <robot> to take the nearest that can exist'
        )
    spreads = np.maximum(spreads, MIN_MOMENT / 2 if link.mass else 0)
    axes[:, 0] *= np.linalg.det(axes)
    turn = Rotation.from_quat(link.iquat, scalar_first=True) * Rotation.from_matrix(axes)
    link.iquat, link.inertia = turn.as_quat(scalar_first=True), spreads.sum() - spreads
    link.fullinertia = [np.nan, 0, 0, 0, 0, 0]
