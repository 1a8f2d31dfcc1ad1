"""Find the arm in a model: the joints from its base to its flange, and the hand beyond them."""

from dataclasses import dataclass

import mujoco
import numpy as np

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.rigid.geoms import pose_of

USUAL_FLANGES = ("attachment_site", "tool0", "flange")  # Menagerie's name, then ROS-Industrial's
_ONE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


@dataclass
class Chain:
    """Numbers are those of the model's bodies and joints."""

    flange_body: int
    flange: np.ndarray  # (4, 4), in that body's frame
    wrist: int  # the body that the last joint moves; the flange and the palm are fixed to it
    axes: list[int]  # the joints that are driven, from the base outwards
    followers: dict[int, tuple[int, float, float]]  # by mimic joint: its leader, multiplier and offset
    hand: list[int]  # the bodies beyond the wrist
    hand_joints: list[int]
    beyond_flange: list[int]  # the first body of each branch that a sensor at the flange carries
    idle_joints: list[int]  # those of no use to this arm, such as a second arm's
    idle_equalities: list[int]  # those that tie such joints, or are switched off


def lineage(model: mujoco.MjModel, body: int) -> list[int]:
    """The bodies from the base to this one."""
    return [*lineage(model, model.body_parentid[body]), int(body)] if body else []


def subtree(model: mujoco.MjModel, body: int) -> list[int]:
    return [other for other in range(body, model.nbody) if body in lineage(model, other)]


def find_frame(model: mujoco.MjModel, name: str | None, key: str) -> tuple[int, np.ndarray]:
    """A site's or a link's body, and its (4, 4) pose in that body's frame. With no name, it is a usual flange."""
    sites, links = [model.site(i).name for i in range(model.nsite)], [model.body(i).name for i in range(model.nbody)]
    for wanted in [name] if name else USUAL_FLANGES:
        if wanted in sites:
            site = model.site(wanted)
            return int(site.bodyid[0]), pose_of(site.pos, site.quat)
        if wanted in links:
            return links.index(wanted), np.eye(4)
    problem = f"is {name!r}, which the model does not have" if name else "is needed for this model"
    raise InputError(f"{key} {problem}; choose from its sites and links: {', '.join(filter(None, sites + links[1:]))}")


def find_chain(model: mujoco.MjModel, flange: str | None, key: str) -> Chain:
    """`key` is the robot's, such as scene.robot."""
    flange_body, flange_pose = find_frame(model, flange, f"{key}.flange")
    links = lineage(model, flange_body)
    joints = np.flatnonzero(np.isin(model.jnt_bodyid, links)).tolist()
    if not joints:
        raise InputError(f"{key}.flange: no joint moves {model.body(flange_body).name}; name the arm's last link")
    wrist = int(model.jnt_bodyid[joints[-1]])
    hand = subtree(model, wrist)[1:]
    hand_joints = np.flatnonzero(np.isin(model.jnt_bodyid, hand)).tolist()
    for joint in joints + hand_joints:
        if model.jnt_type[joint] not in _ONE_AXIS:
            raise InputError(
                f"{key}.model: joint {model.joint(joint).name} is free or a ball; "
                "an arm needs a fixed base, and joints that turn or slide"
            )
    followers = _find_followers(model)
    axes = [joint for joint in joints if followers.get(joint, [-1])[0] not in joints]
    used = {*joints, *hand_joints, *(joint for joint, (leader, *_) in followers.items() if leader in joints)}
    carried = [*np.flatnonzero(model.body_parentid == flange_body), *model.jnt_bodyid[hand_joints]]
    branches = {next(one for one in lineage(model, body) if one not in links) for body in carried}
    idle = [joint for joint in range(model.njnt) if joint not in used]
    ties = [_tied_joints(model, equality) for equality in range(model.neq)]
    _refuse_loops(model, ties, joints, key)
    loose = [number for number, tied in enumerate(ties) if not (tied and tied <= used)]
    return Chain(flange_body, flange_pose, wrist, axes, followers, hand, hand_joints, sorted(branches), idle, loose)


def joint_map(model: mujoco.MjModel, chain: Chain) -> tuple[np.ndarray, np.ndarray]:
    """(axes, joints) and (joints,): every joint's position is the axes' times the first, plus the second."""
    spread, offsets = np.eye(model.njnt)[chain.axes], model.qpos0.copy()
    offsets[chain.axes] = 0
    for joint, (leader, multiplier, offset) in chain.followers.items():
        if leader in chain.axes and joint not in chain.axes:
            spread[:, joint], offsets[joint] = multiplier * spread[:, leader], offset
    return spread, offsets


def _find_followers(model: mujoco.MjModel) -> dict[int, tuple[int, float, float]]:
    followers = {}
    mimics = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0) & model.eq_active0
    for equality in np.flatnonzero(mimics):
        joint, leader = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
        offset, multiplier = model.eq_data[equality, :2]
        rest, leader_rest = model.qpos0[model.jnt_qposadr[[joint, leader]]]
        followers[joint] = (leader, multiplier, rest + offset - multiplier * leader_rest)
    return followers


def tendon_joints(model: mujoco.MjModel, tendon: int) -> dict[int, float]:
    """By joint, its share of a fixed tendon's length."""
    wraps = range(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    own = [wrap for wrap in wraps if model.wrap_type[wrap] == mujoco.mjtWrap.mjWRAP_JOINT]
    return {int(model.wrap_objid[wrap]): float(model.wrap_prm[wrap]) for wrap in own}


def _loop_ends(model: mujoco.MjModel, equality: int) -> np.ndarray:
    """The two bodies that an equality holds together, or none if it is of another kind."""
    ends = np.array([model.eq_obj1id[equality], model.eq_obj2id[equality]])
    if model.eq_type[equality] not in (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD):
        return ends[:0]
    return model.site_bodyid[ends] if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE else ends


def _tied_joints(model: mujoco.MjModel, equality: int) -> set[int]:
    ends = {int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])} - {-1}
    if not model.eq_active0[equality]:
        return set()
    if model.eq_type[equality] == mujoco.mjtEq.mjEQ_JOINT:
        return ends
    if model.eq_type[equality] == mujoco.mjtEq.mjEQ_TENDON:
        return {joint for tendon in ends for joint in tendon_joints(model, tendon)}
    sides = [np.isin(model.jnt_bodyid, lineage(model, body)) for body in _loop_ends(model, equality)]
    return set(np.flatnonzero(np.sum(sides, axis=0) == 1).tolist())


def _refuse_loops(model: mujoco.MjModel, ties: list[set[int]], joints: list[int], key: str) -> None:
    """A gripper's linkage may close a loop, but the arm's kinematics are those of a serial chain."""
    for equality, tied in enumerate(ties):
        if tied & set(joints) and len(bodies := _loop_ends(model, equality)):
            first, second = (model.body(body).name for body in bodies)
            raise InputError(f"{key}.model ties link {first} to {second} in a loop; give the arm mimic joints instead")
