"""stc-mpm render"""

import os
import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import track

from stc_mpm_sim.cli.common import Coloring, Results, Threads, console
from stc_mpm_sim.core.errors import InputError, require_choice, require_within
from stc_mpm_sim.core.extras import require_extra
from stc_mpm_sim.core.files import writing

MOVIES, STILLS = (".gif", ".mp4"), (".png", ".jpg", ".jpeg")
SIDES = (64, 4096)  # pixels


def render(
    results: Results,
    out: Annotated[
        Path | None, typer.Option(help="A .gif or .mp4, or a .png or .jpg for a still. The default is DIR/movie.gif.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier file at --out.")] = False,
    still: Annotated[bool, typer.Option("--still", help="Path-trace one frame, by default to DIR/still.png.")] = False,
    time: Annotated[float | None, typer.Option(help="Of a still, in s. The default is the end.")] = None,
    color: Coloring = "material",
    size: Annotated[str, typer.Option(help="WIDTHxHEIGHT in pixels.")] = "640x480",
    azimuth: Annotated[float | None, typer.Option(help="Degrees round from looking along the tool's edge.")] = None,
    elevation: Annotated[float, typer.Option(help="Degrees above the table.")] = 24,
    zoom: Annotated[float, typer.Option(help="1 fits the material, and about 0.15 the whole robot.")] = 1,
    samples: Annotated[int, typer.Option(help="Of a still, per pixel.")] = 64,
    threads: Threads = None,
) -> None:
    """Draw a run's recording as a movie, or as a path-traced still. Neither needs a display or a GPU."""
    from stc_mpm_sim.cli.run_folder import open_recording
    from stc_mpm_sim.core.device import usable_cores
    from stc_mpm_sim.viz import movies, stills
    from stc_mpm_sim.viz.looks import COLORINGS
    from stc_mpm_sim.viz.shots import Shot

    require_choice("--color", color, COLORINGS)
    require_within("--azimuth", azimuth or 0, -360, 360)
    require_within("--elevation", elevation, 0, 90)
    require_within("--zoom", zoom, 0.01, 100)
    require_within("--samples", samples, 1, 4096)
    width, height = _pixels(size)
    recording = open_recording(results)
    out = out or results / ("still.png" if still else "movie.gif")
    suffix = out.suffix.lower()
    require_choice("the ending of --out", suffix, STILLS if still else MOVIES + STILLS)
    if suffix in MOVIES and time is not None:
        raise InputError("--time chooses the frame of a still; add --still, or leave it out")
    if suffix == ".mp4" and (width % 2 or height % 2):
        raise InputError(f"an MP4's --size must be even both ways, not {size}")
    if suffix != ".gif":
        require_extra("render", *(("a still", "mitsuba") if suffix in STILLS else ("an MP4", "imageio_ffmpeg")))
    index = recording.index_at(time)
    _check_destination(out, overwrite)

    shot = Shot(recording, color, width, height, azimuth=azimuth, elevation=elevation, zoom=zoom)
    with writing(out), tempfile.TemporaryDirectory(dir=out.parent) as folder:  # a failure leaves an earlier file whole
        draft = Path(folder, f"draft{suffix}")
        if suffix in STILLS:
            with console.status("Tracing"):
                picture = stills.trace_still(shot, index, samples=samples, threads=threads or usable_cores())
            picture.save(draft, quality=92)
        else:
            write = movies.write_gif if suffix == ".gif" else movies.write_mp4
            write(draft, shot, partial(track, description="Drawing", console=console))
        draft.replace(out)
    print(f"The {'still' if suffix in STILLS else 'movie'} is in {out}")


def _pixels(size: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,5})\s*[xX×]\s*([0-9]{1,5})\s*", size)
    if not match or not all(SIDES[0] <= int(side) <= SIDES[1] for side in match.groups()):
        raise InputError(f"--size must be like 640x480, with each side from {SIDES[0]} to {SIDES[1]}; not {size!r}")
    return int(match[1]), int(match[2])


def _check_destination(out: Path, overwrite: bool) -> None:
    if out.is_dir() or not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise InputError(f"cannot write {out}; give --out a file in a writable folder that exists")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another --out, or add --overwrite")
