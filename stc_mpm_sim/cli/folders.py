"""Where results go. Earlier results are never replaced unasked, and a user's own files never are."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from stc_mpm_sim.errors import InputError

RUNS = Path("runs")
_ALSO_INPUTS = {"task.yaml", "train.yaml", "wrench.csv"}  # results never consist of these alone
_OWNERS = {"latest.pt": "train", "particles.npz": "run", "recording/recording.json": "run"}


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}; choose another --out") from error


@contextmanager
def alone_in(out: Path | None) -> Iterator[None]:
    """For a command that writes as it goes, and would mix its files with another's under --overwrite or --resume."""
    if out is None:  # it gets a new folder of its own
        yield
        return
    with _writing():
        out.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(out, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network's file system may not lock folders
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(f"another command is writing to {out}; wait, or choose another --out") from error
        yield
    finally:
        os.close(descriptor)


def wait_for_writer(out: Path) -> None:
    """Until no command is `alone_in` it."""
    descriptor = os.open(out, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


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
        with _writing():
            try:
                return self._claim(self._out) if self._out else self._new_folder()
            except FileExistsError as error:
                raise InputError(f"another command has just begun in {self._out}; choose another --out") from error

    def _check(self) -> list[Path]:
        """Returns the files to replace."""
        if not ((out := self._out) and os.path.isdir(out)):
            return []
        found = [sorted(out.glob(name)) for name in self._outputs]
        files = [path for paths in found for path in paths]
        taken = [str(paths[0].relative_to(out)) for paths in found if paths]
        if set(taken) <= _ALSO_INPUTS and (own := [name for name in taken if (out / name).stat().st_size]):
            raise InputError(f"{out} holds a {own[0]} that is no result of this command; choose another --out")
        for name, command in _OWNERS.items():
            if "task.yaml" in taken and (out / name).exists() and out / name not in files:
                raise InputError(f"{out} holds results of `stc-mpm {command}`; choose another --out")
        if taken and not self._overwrite:
            raise InputError(f"{out} already holds {', '.join(taken)}; choose another --out, or add --overwrite")
        return files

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
