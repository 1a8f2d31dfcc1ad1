"""What a training shows and writes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

from omegaconf import OmegaConf
from rich.progress import Progress

from stc_mpm_sim.core.files import write_whole
from stc_mpm_sim.envs.task_files import dump_task
from stc_mpm_sim.learning.checkpoints import Checkpoint, save_checkpoint
from stc_mpm_sim.learning.config import STAGES
from stc_mpm_sim.learning.curves import CurveFile
from stc_mpm_sim.learning.plan import Plan

FORMAT_VERSION = 1  # of summary.json
OUTPUTS = (
    "summary.json",
    "task.yaml",
    "train.yaml",
    "events.out.tfevents.*",
    *(f"{name}.pt" for name in ("best", "latest", *STAGES)),
)


class TrainingLog:
    """With no folder it is silent, as on every rank but the first."""

    def __init__(self, folder: Path | None, bars: Progress) -> None:
        self._folder, self._bars = folder, bars
        self._curves = CurveFile(folder) if folder else None

    def say(self, message: str) -> None:
        if self._folder:
            self._bars.console.print(message, soft_wrap=True)

    def bar(self, label: str, total: int, *, stride: int = 1, done: int = 0) -> Callable[[], None]:
        """Returns what advances it by one stride."""
        return partial(self._bars.advance, self._bars.add_task(label, total=total, completed=done), stride)

    def plot(self, stage: str, step: int, curves: Mapping[str, float]) -> None:
        if self._curves:
            self._curves.add(step, {f"{stage} {tag}": value for tag, value in curves.items()})

    def write_plan(self, plan: Plan) -> None:
        self._write("task.yaml", dump_task(plan.task))
        self._write("train.yaml", OmegaConf.to_yaml(asdict(plan.agent)))

    def save(self, name: str, checkpoint: Checkpoint) -> None:
        if self._folder:
            save_checkpoint(self._folder / f"{name}.pt", checkpoint)

    def write_summary(self, checkpoint: Checkpoint) -> None:
        fields = {name: getattr(checkpoint.standing, name) for name in ("steps", "finished", "jitter", "validations")}
        self._write("summary.json", json.dumps({"format_version": FORMAT_VERSION} | fields, indent=2) + "\n")

    def _write(self, name: str, text: str) -> None:
        if self._folder:
            write_whole(self._folder / name, text)
