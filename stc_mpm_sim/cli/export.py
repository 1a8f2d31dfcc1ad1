"""stc-mpm export"""

from pathlib import Path
from typing import Annotated

import typer

from stc_mpm_sim.errors import InputError


def export(
    checkpoint: Annotated[Path, typer.Argument(help="Such as runs/NAME/best.pt.")],
    out: Annotated[Path | None, typer.Option(help="The default is the checkpoint's path, with .onnx.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier file at --out.")] = False,
) -> None:
    """Write a trained policy as ONNX: raw observations in, actions out."""
    from stc_mpm_sim.learning.export import export_onnx
    from stc_mpm_sim.learning.policy import load_policy

    policy = load_policy(checkpoint)
    out = out or checkpoint.with_suffix(".onnx")
    if out.suffix != ".onnx" or out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out must be a file ending in .onnx, in a folder that exists; not {out}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another --out, or add --overwrite")
    export_onnx(policy, out)
    print(f"The policy is in {out}")
