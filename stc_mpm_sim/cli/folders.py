"""Where results go. Earlier results are never replaced unasked."""

import os
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from stc_mpm_sim.errors import InputError

RUNS = Path("runs")


class ResultsFolder:
    """Checked before the work, so that its results cannot be lost at the end, and created only after it.

    `outputs` are file names or glob patterns.
    """

    def __init__(self, out: Path | None, name: str, outputs: Iterable[str], *, overwrite: bool) -> None:
        self._out, self._name, self._outputs = out, name, list(outputs)
        folder = out or RUNS
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            raise InputError(f"cannot write to {folder}: {existing} is not a writable folder; choose another --out")
        if out and not overwrite and (taken := [name for name in self._outputs if any(out.glob(name))]):
            raise InputError(f"{out} already holds {', '.join(taken)}; choose another --out, or add --overwrite")

    def create(self) -> Path:
        if self._out:
            self._out.mkdir(parents=True, exist_ok=True)
            for path in [path for name in self._outputs for path in self._out.glob(name)]:
                path.unlink()
            return self._out
        stem = f"{self._name}-{datetime.now():%Y%m%d-%H%M%S}"
        for attempt in count(1):
            folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                folder.mkdir(parents=True)
                break
            except FileExistsError:  # another command began in the same second
                continue
        return folder
