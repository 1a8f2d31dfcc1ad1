"""Small scenes drawn from a seed: any shape, law, damage model and edge, and a knife that goes through the body."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import trimesh
from scenes import path
from scipy.spatial.transform import Rotation

from stc_mpm_sim.materials.config import LAWS

# Every law with every damage model that it can have. Seeds take them in turn.
MATERIALS = [
    (law, damage)
    for damage in ("none", "strain", "phase_field")
    for law in LAWS
    if law != "granular" or damage == "none"
]


@dataclass
class Case:
    task: dict
    mass: float  # kg, from the shape's formula
    removes: bool  # its damage or its edge may remove particles
    rough: bool  # the knife also twists and moves sideways


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_shape(rng, cell, folder):
    """The shape, its volume, and points of its surface."""
    kind = rng.choice(["box", "sphere", "cylinder", "lump", "ring"])
    sizes = rng.uniform(2.5, 6, 3) * cell
    if kind == "box":
        return dict(box=sizes.tolist()), sizes.prod(), trimesh.creation.box(sizes).vertices
    radius, height = float(sizes[0] / 2), float(sizes[1])
    if kind == "sphere":
        return dict(sphere=radius), 4 / 3 * np.pi * radius**3, trimesh.creation.icosphere(radius=radius).vertices
    if kind == "cylinder":
        surface = trimesh.creation.cylinder(radius, height, sections=64)
        return dict(cylinder=[radius, height]), np.pi * radius**2 * height, surface.vertices
    if kind == "lump":
        surface = trimesh.convex.convex_hull(Rotation.random(24, rng=rng).apply([0, 0, 0.6]) * sizes)
    else:
        surface = trimesh.creation.torus(rng.uniform(1.8, 2.6) * cell, rng.uniform(0.9, 1.3) * cell, 16, 8)
    surface.export(folder / "body.ply")
    return dict(mesh=str(folder / "body.ply")), surface.volume, surface.vertices


def draw_material(rng, law, damage, density):
    stiffness = log_uniform(rng, 3e4, 3e6)
    strength = stiffness * log_uniform(rng, 0.015, 0.25)
    material = dict(law=law, youngs_modulus=stiffness, poisson_ratio=rng.uniform(0, 0.47), density=density)
    material |= dict(strength=strength, toughness=stiffness * log_uniform(rng, 3e-6, 2e-4), damage=dict(model=damage))
    own = dict(
        yield_stress=stiffness * log_uniform(rng, 0.005, 0.2),
        friction_angle=rng.uniform(0.2, 0.9),
        consistency=log_uniform(rng, 1, 1e3),
        grain_size=0.001,
        power=rng.uniform(0.3, 1.2),
    )
    if damage == "strain":
        material["damage"] |= dict(policy=str(rng.choice(["erode", "retain"])), rate_limit=log_uniform(rng, 10, 1e3))
    return material | {name: own[name] for name in LAWS[law].own_keys()}


def draw_edge(rng, damage):
    """A holding or resolved edge cuts only what damage has failed."""
    models = ["cohesive", "cohesive", "cohesive", "sweep", "kill"]
    if damage["model"] != "none":
        models += ["holding", "holding"] + ["resolved"] * (damage.get("policy") != "retain")
    return str(rng.choice(models))


def draw_path(rng, cell, points, length, rough):
    """One or two strokes from above a point of the body. The knife stays above the table."""
    top, speed = points[:, 2].max(), log_uniform(rng, 30, 100) * cell
    poses = []
    for _ in range(rng.integers(1, 3)):
        angles = rng.uniform(-1, 1, 3) * [0.4, 0.1, np.pi]
        along, _, up = Rotation.from_euler("xyz", angles).as_matrix().T
        lowest = length / 2 * abs(along[2])  # of the edge's middle, when one end is on the table
        target = points[rng.integers(len(points))] * [0.7, 0.7, 0] + [0, 0, lowest + top * rng.choice([0, 0.3])]
        above = target + up * (top + lowest + cell / 2 - target[2]) / up[2]
        poses += [(above + along * rng.uniform(-2, 2) * cell * [1, 1, 0], angles), (target, angles)]
        if rough:
            poses.append((target + rng.uniform([-1, -1, 0], 1) * cell, angles + rng.uniform(-1, 1, 3) * [0.3, 0, 0.3]))
        poses.append((above, angles))
    travel = [np.linalg.norm(b[0] - a[0]) + cell * abs(b[1] - a[1]).sum() for a, b in pairwise(poses)]
    times = np.cumsum([0, *travel]) / speed
    return path(*((float(time), *pose) for time, pose in zip(times, poses, strict=True)))


def draw_case(seed, folder):
    rng = np.random.default_rng(seed)
    law, damage = MATERIALS[seed % len(MATERIALS)]
    cell, density = log_uniform(rng, 0.003, 0.015), rng.uniform(600, 1600)
    shape, volume, points = draw_shape(rng, cell, folder)
    orientation = rng.uniform(-np.pi, np.pi, 3) * rng.choice([[0, 0, 0], [0, 0, 1], [1, 1, 1]])
    points = Rotation.from_euler("xyz", orientation).apply(np.array(points))
    points[:, 2] -= points[:, 2].min()
    material = draw_material(rng, law, damage, density)
    body = dict(shape=shape, orientation=orientation.tolist(), material=material)
    if rng.random() < 0.5:
        body["fixed_below"] = 0.0
    if rng.random() < 0.25:
        skin_law = law if law == "granular" else str(rng.choice([name for name in LAWS if name != "granular"]))
        skin = dict(skin=rng.uniform(0.1, 0.6) * cell, material=draw_material(rng, skin_law, "none", density))
        body["regions"] = dict(skin=skin)

    edge, rough = draw_edge(rng, material["damage"]), bool(rng.random() < 0.4)
    thickness = cell * (rng.uniform(0.5, 1.5) if edge == "resolved" else log_uniform(rng, 0.02, 0.5))
    blade = dict(length=rng.uniform(3, 12) * cell, height=rng.uniform(3, 9) * cell, thickness=thickness)
    blade["bevel"] = rng.uniform(1, 3) * cell
    knife = dict(shape=dict(blade=blade), edge=dict(model=edge), friction=rng.uniform(0, 0.6))
    knife["path"] = draw_path(rng, cell, points, blade["length"], rough)
    scene = dict(cell_size=cell, bodies=dict(food=body), tools=dict(knife=knife))
    scene |= dict(particles_per_cell=int(rng.choice([8] * 7 + [27])), table=dict(friction=rng.uniform(0, 1)))
    if rng.random() < 0.25:
        scene["mass_scale"] = log_uniform(rng, 1, 30)
    if rng.random() < 0.25 and edge == "cohesive":
        knife["edge"]["radius"] = rng.uniform(0, thickness / 2)
    if rng.random() < 0.2 and "mesh" not in shape:
        body["notch"] = dict(orientation=rng.uniform(-1, 1, 3).tolist())
    if rng.random() < 0.3:  # a neighbour, which the knife may meet too
        sizes = rng.uniform(1, 2.5, 3) * cell
        beside = [float(points[:, 0].max() + sizes[0] / 2 + 0.05 * cell), 0]
        other = draw_material(rng, str(rng.choice(list(LAWS))), "none", density)
        sizes[2] = min(sizes[2], points[:, 2].max())
        scene["bodies"]["neighbour"] = dict(shape=dict(box=sizes.tolist()), position=beside, material=other)
        volume += sizes.prod()
    removes = edge == "kill" or material["damage"].get("policy") == "erode"
    return Case(dict(duration=knife["path"][-1]["time"], scene=scene), density * volume, removes, rough)
