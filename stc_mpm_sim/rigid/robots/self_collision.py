"""Which of a robot's links may meet."""

from collections import Counter
from itertools import combinations, product

import mujoco
import numpy as np

from stc_mpm_sim.rigid.robots.chain import Chain, joint_map
from stc_mpm_sim.rigid.robots.servos import sample_joints

POSES = 100


def exclude_neighbours(spec: mujoco.MjSpec, model: mujoco.MjModel, chain: Chain) -> None:
    """All links collide but neighbours, a gripper's own, and those whose rough shapes overlap in most poses."""
    solid = np.unique(model.geom_bodyid).tolist()
    # MuJoCo leaves out a link's parent by itself, unless that is fixed to the world.
    base = [body for body in solid if model.body_weldid[body] == 0]
    first = [body for body in solid if body not in base and model.body_weldid[_moving_parent(model, body)] == 0]
    hand = [body for body in solid if body in (chain.wrist, *chain.hand)]
    pairs = {*product(base, first), *combinations(hand, 2)}
    data, met = mujoco.MjData(model), Counter[tuple[int, int]]()
    spread, offsets = joint_map(model, chain)
    for data.qpos[:] in sample_joints(model, POSES)[:, chain.axes] @ spread + offsets:
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        met.update({(min(bodies), max(bodies)) for bodies in model.geom_bodyid[data.contact.geom].tolist()})
    for pair in sorted(pairs | {pair for pair, count in met.items() if count > POSES / 2}):
        spec.add_exclude(bodyname1=model.body(pair[0]).name, bodyname2=model.body(pair[1]).name)


def _moving_parent(model: mujoco.MjModel, body: int) -> int:
    """The body on the other side of the joint that moves this one."""
    return int(model.body_parentid[model.body_weldid[body]])
