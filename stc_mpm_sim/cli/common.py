"""What the commands share."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

TaskName = Annotated[str, typer.Argument(help="A shipped name or a YAML file.")]
Overrides = Annotated[list[str] | None, typer.Argument(help="KEY=VALUE, such as scene.cell_size=0.005.")]
Out = Annotated[Path | None, typer.Option(help="The results' folder. The default is a new one in runs/.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")]
Policy = Annotated[str | None, typer.Option(help="scripted (the default), zero, or a checkpoint's PATH.pt.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. The default is the first GPU, else the CPU.")]
Threads = Annotated[int | None, typer.Option(min=1, help="The most CPU threads to use. The default is one per core.")]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote, or is writing.")]
Coloring = Annotated[str, typer.Option(help="By material, piece, damage or stress.")]
Port = Annotated[int, typer.Option(min=1024, max=65535, help="The viewer's, on 127.0.0.1; or the next that is free.")]

console = Console(stderr=True, markup=False, highlight=False)


def warn(cautions: list[str]) -> None:
    for caution in cautions:
        console.print(f"warning: {caution}", soft_wrap=True)
