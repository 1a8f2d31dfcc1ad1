"""Where results go. Earlier results are never replaced unasked, and a user's own files never are."""

import os
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from stc_mpm_sim.errors import InputError

RUNS = Path("runs")


class ResultsFolder:
    """Checked before the work, so that its results cannot be lost at the end, and created only when they come.

    `outputs` are file names or glob patterns. The first is a name, and the caller must write that file.
    """

    def __init__(self, out: Path | None, name: str, outputs: Iterable[str], *, overwrite: bool) -> None:
        self._out, self._name, self._outputs, self._overwrite = out, name, list(outputs), overwrite
        folder = out or RUNS
        existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not (os.path.isdir(existing) and os.access(existing, os.W_OK)):
            raise InputError(f"cannot write to {folder}: {existing} is not a writable folder; choose another --out")
        self._check()

    def create(self) -> Path:
        try:
            return self._claim(self._out) if self._out else self._new_folder()
        except FileExistsError as error:
            raise InputError(f"another command has just begun in {self._out}; choose another --out") from error
        except OSError as error:
            raise InputError(f"cannot write to {error.filename}: {error.strerror}; choose another --out") from error

    def _check(self) -> list[Path]:
        """Returns the files to replace."""
        out = self._out
        found = {name: list(out.glob(name)) for name in self._outputs} if out and os.path.isdir(out) else {}
        taken = [name for name, paths in found.items() if paths]
        # A command's own task.yaml has its results beside it.
        if taken == ["task.yaml"] and found["task.yaml"][0].stat().st_size:
            raise InputError(f"{out} holds a task.yaml that is no result of this command; choose another --out")
        if taken and not self._overwrite:
            raise InputError(f"{out} already holds {', '.join(taken)}; choose another --out, or add --overwrite")
        return [path for paths in found.values() for path in paths]

    def _claim(self, out: Path) -> Path:
        out.mkdir(parents=True, exist_ok=True)
        for path in self._check():  # again, since another command may have written there meanwhile
            path.unlink()
        if not self._overwrite:
            (out / self._outputs[0]).touch(exist_ok=False)  # of two commands that get here at once, one fails
        return out

    def _new_folder(self) -> Path:
        stem = f"{self._name}-{datetime.now():%Y%m%d-%H%M%S}"
        for attempt in count(1):
            folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                folder.mkdir(parents=True)
                break
            except FileExistsError:  # another command began in the same second
                continue
        return folder
