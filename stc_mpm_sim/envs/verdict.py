"""Judge an episode as its user would: reaching the end is no success if the tool missed, or went through a fixture."""

from dataclasses import dataclass

import numpy as np

from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.tracks import Track, Tracker, start_bounds
from stc_mpm_sim.envs.trespass import find_overlaps, find_trespasses
from stc_mpm_sim.scene.scene import Scene


@dataclass
class Verdict:
    success: bool
    objections: list[str]  # why the episode cannot count as a success, whatever else it did
    remarks: list[str]  # misses and overlaps that do not decide it


def judge(task: Task, tracker: Tracker, succeeded: bool) -> Verdict:
    """`succeeded` is the task's own word. A success test that asks for no touch is believed, as in reaching."""
    scene = task.scene
    tools = [track for name, track in tracker.tracks().items() if name in scene.config.tools]
    handled = any(_links_have_touched(scene, name) for name, arm in scene.arms.items() if not arm.config.holds)
    # A board under the food always touches it.
    actors = [track for track in tools if track.is_driven] or ([] if handled else tools)
    idle = [track for track in actors if not _has_touched(scene, track.name)]
    objections, remarks = find_trespasses(scene, tracker), find_overlaps(scene, tracker)
    if idle and len(idle) == len(actors) and not (succeeded and task.config.success):
        objections.append(_describe_miss(scene, idle))
    elif driven := [track for track in idle if track.is_driven]:
        remarks.append(_describe_miss(scene, driven))
    return Verdict(succeeded and not objections, objections, remarks)


def _has_touched(scene: Scene, tool: str) -> bool:
    holder = scene.config.holders.get(tool)
    return bool(scene.tool_impulse(tool)[0].any()) or (holder is not None and _links_have_touched(scene, holder))


def _links_have_touched(scene: Scene, robot: str) -> bool:
    links = set(scene.arms[robot].robot.link_names)
    return any(scene.tool_impulse(part.name)[0].any() for part in scene.parts if part.is_link and part.name in links)


def _describe_miss(scene: Scene, tools: list[Track]) -> str:
    places = [f"{tool.name} stayed within {_box(tool.bounds.reshape(-1, 3))}" for tool in tools]
    for body in scene.bodies:
        origin = ", ".join(map(_metres, scene.body_start_pose(body.name)[0, :3, 3]))
        place = f"{body.name}, whose origin is at [{origin}], began within {_box(start_bounds(scene, body))}"
        final = scene.positions[0, scene.body_particles(body.name)]
        drift = np.abs([final.min(axis=0), final.max(axis=0)] - start_bounds(scene, body)).max()
        places.append(place + f" and ended within {_box(final)}" * bool(drift > 2 * scene.config.cell_size))
    return f"nothing was touched by {' or '.join(tool.name for tool in tools)}: {'; '.join(places)}"


def _box(points: np.ndarray) -> str:
    spans = zip("xyz", points.min(axis=0), points.max(axis=0), strict=True)
    return ", ".join(f"{axis} {_metres(low)} to {_metres(high)}" for axis, low, high in spans) + " m"


def _metres(value: float) -> str:
    return f"{round(value, 6) + 0.0:.4g}"
