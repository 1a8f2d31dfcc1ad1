"""stc-mpm train"""

import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import MofNCompleteColumn, Progress

from stc_mpm_sim.cli.common import Device, Out, Overwrite, TaskName, Threads, console
from stc_mpm_sim.cli.compiling import showing_compiles
from stc_mpm_sim.cli.folders import UNFINISHED, ResultsFolder
from stc_mpm_sim.cli.interrupts import HeldInterrupts
from stc_mpm_sim.core.errors import InputError


def train(
    task: TaskName,
    overrides: Annotated[
        list[str] | None, typer.Argument(help="KEY=VALUE. The agent's keys start with train., as train.rigid.steps.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(help="ppo, scratch (the default with no script), physics, flow, sac, paper, or a file."),
    ] = None,
    stage: Annotated[
        list[str] | None, typer.Option(help="wrench, clone, rigid or finetune; repeat it for more. The default is all.")
    ] = None,
    init_checkpoint: Annotated[Path | None, typer.Option(help="Start from these weights.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on with the training in --out.")] = False,
    out: Out = None,
    overwrite: Overwrite = False,
    seed: Annotated[int | None, typer.Option(help="Of the weights and the episodes. The default is 0.")] = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Train a policy, and write best.pt, latest.pt and TensorBoard curves."""
    from stc_mpm_sim.learning.pipeline import Pipeline
    from stc_mpm_sim.learning.plan import new_plan, resumed_plan
    from stc_mpm_sim.learning.ranks import joined_ranks
    from stc_mpm_sim.learning.training_log import OUTPUTS, TrainingLog

    overrides = [*(overrides or []), *([] if seed is None else [f"train.seed={seed}"])]
    overrides += [f"train.stages=[{','.join(stage)}]"] if stage else []
    resumed = None
    if not resume:
        plan = new_plan(task, agent, overrides, init_checkpoint)
    elif out is None or overwrite:
        raise InputError("--resume needs the --out of the earlier training, and no --overwrite")
    else:
        resumed = out / UNFINISHED if (out / UNFINISHED / "latest.pt").exists() else out
        plan = resumed_plan(resumed, task, agent, overrides)

    with joined_ranks(device, threads) as ranks:
        results = ResultsFolder(out, plan.name, OUTPUTS, overwrite=overwrite or resume) if ranks.leads else None
        with showing_compiles("Building the scene"):
            pipeline = Pipeline(plan, ranks)
        bars = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not ranks.leads)
        folder = None
        try:
            with ExitStack() as stack:
                with HeldInterrupts():  # so that there is always a training to resume
                    folder = stack.enter_context(results.writing(resume=resumed)) if results else None
                    pipeline.begin(log := TrainingLog(folder, bars))
                if out and folder != out:
                    log.say(f"This training is in {folder}. It replaces the one in {out} once it has finished.")
                with bars:
                    pipeline.run()
        except KeyboardInterrupt:
            if folder:
                command = shlex.join(["stc-mpm", "train", task, "--out", str(out or folder), "--resume"])
                console.print(f"Carry on with: {command}", soft_wrap=True)
            raise
        if ranks.count > 1:
            print(f"rank {ranks.rank} ends with weights and normalisers {pipeline.networks.digest()}\n", end="")
        if results:
            print(f"Results are in {results.path}")
