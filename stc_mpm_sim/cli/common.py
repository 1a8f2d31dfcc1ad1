"""What the commands share."""

from typing import Annotated

import typer
from rich.console import Console

Device = Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N. The default is the first GPU, else the CPU.")]
Threads = Annotated[int | None, typer.Option(min=1, help="The most CPU threads to use. The solver uses one.")]

console = Console(stderr=True, markup=False, highlight=False)
PREPARING = "Building the scene. The first run compiles kernels for about a minute."
