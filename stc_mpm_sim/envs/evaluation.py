"""Score a task's policy over seeded episodes."""

import time
from dataclasses import dataclass, field

import numpy as np

from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.envs.tracks import Tracker
from stc_mpm_sim.envs.verdict import judge


@dataclass
class Score:
    seed: int
    success: bool
    episode_return: float
    sim_seconds: float
    wall_seconds: float
    peak_force: float  # N on any tool, as a mean over one period
    peak_rigid_force: float  # N between a tool or a link and anything rigid, likewise
    ended_by: str
    fault: str | None
    objections: list[str] = field(default_factory=list)  # of the verdict


def score_episode(task: Task, seed: int, *, judged: bool = False) -> Score:
    """Of world 0. It is the episode that `stc-mpm run` gives with this seed, and if `judged` it has that verdict."""
    start, total, peak, rigid_peak = time.perf_counter(), 0.0, 0.0, 0.0
    task.reset(seed=seed)
    tracker = Tracker(task.scene)
    while True:
        step = task.step(task.policy_action())
        total += float(step.reward[0])
        if task.scene.running[0]:
            tracker.add_period()
            peak = max([peak, *(float(np.linalg.norm(wrench[0, :3])) for wrench in task.context.wrenches.values())])
            rigid_peak = max(rigid_peak, float(task.context.rigid_force[0]))
        if step.terminated[0] or step.truncated[0]:
            seconds = float(task.scene.time[0]), time.perf_counter() - start
            ending = step.ended_by[0], task.scene.faults[0]
            score = Score(seed, bool(step.success[0]), total, *seconds, peak, rigid_peak, *ending)
            if judged:
                verdict = judge(task, tracker, score.success)
                score.success, score.objections = verdict.success, verdict.objections
            return score
