"""stc-mpm train"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import MofNCompleteColumn, Progress

from stc_mpm_sim.cli.common import Device, Out, Overwrite, TaskName, Threads, console
from stc_mpm_sim.cli.compiling import showing_compiles
from stc_mpm_sim.cli.folders import ResultsFolder, alone_in
from stc_mpm_sim.errors import InputError

INTERRUPTED = 130  # the shell's status for Ctrl-C


def train(
    task: TaskName,
    overrides: Annotated[
        list[str] | None, typer.Argument(help="KEY=VALUE. The agent's keys start with train., as train.rigid.steps.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="ppo (the default), sac, paper, or a YAML file.")] = None,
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
    from stc_mpm_sim.learning.journal import OUTPUTS, Journal
    from stc_mpm_sim.learning.pipeline import Pipeline
    from stc_mpm_sim.learning.plan import new_plan, resumed_plan
    from stc_mpm_sim.learning.ranks import joined_ranks

    overrides = [*(overrides or []), *([] if seed is None else [f"train.seed={seed}"])]
    overrides += [f"train.stages=[{','.join(stage)}]"] if stage else []
    if not resume:
        plan = new_plan(task, agent, overrides, init_checkpoint)
    elif out is None or overwrite:
        raise InputError("--resume needs the --out of the earlier training, and no --overwrite")
    else:
        plan = resumed_plan(out, task, agent, overrides)

    with joined_ranks(device, threads) as ranks, ExitStack() as held:
        fresh = ResultsFolder(out, plan.name, OUTPUTS, overwrite=overwrite) if ranks.leads and not resume else None
        with showing_compiles("Building the scene"):
            pipeline = Pipeline(plan, ranks)
        held.enter_context(alone_in(out if ranks.leads else None))
        folder = fresh.create() if fresh else out if ranks.leads else None
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        try:
            with Progress(*columns, console=console, disable=not ranks.leads) as bars, Journal(folder, bars) as journal:
                pipeline.run(journal)
        except KeyboardInterrupt:
            if folder:
                console.print(f"Stopped. Carry on with: stc-mpm train {task} --out {folder} --resume", soft_wrap=True)
            raise typer.Exit(INTERRUPTED) from None
        if ranks.count > 1:
            print(f"rank {ranks.rank} ends with weights and normalisers {pipeline.networks.digest()}\n", end="")
        if folder:
            print(f"Results are in {folder}")
