"""Where results go. Earlier results give way only to complete ones, when asked, and a user's own files never do."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from stc_mpm_sim.cli.common import console
from stc_mpm_sim.cli.interrupts import HeldInterrupts
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.core.files import draft_of, writing

RUNS = Path("runs")
UNFINISHED = "unfinished"  # inside a folder of results, where those that are to replace them are written
_ALSO_INPUTS = {"task.yaml", "train.yaml", "wrench.csv"}  # results never consist of these alone
_OWNERS = {"latest.pt": "train", "particles.npz": "run", "recording/recording.json": "run"}


@contextmanager
def alone_in(out: Path | None) -> Iterator[None]:
    """Keep other commands from writing there, which would mix their files with this one's."""
    if out is None:  # it gets a new folder of its own
        yield
        return
    with writing(out):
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


def _matches(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """The files of each pattern in turn, relative to the folder."""
    return list(dict.fromkeys(path.relative_to(folder) for name in patterns for path in sorted(folder.glob(name))))


class ResultsFolder:
    """A command's folder. It is checked before the work, so that results cannot be lost at the end.

    Where there are earlier results, the new ones are written to `UNFINISHED` inside, and move up once complete.
    """

    def __init__(
        self, out: Path | None, name: str, outputs: Iterable[str], *, overwrite: bool, extras: Iterable[str] = ()
    ) -> None:
        """`outputs` are names or glob patterns. The first marks results as complete, so it is the last to arrive.

        `extras` are patterns of further results, but so loose that what they match in `out` may be the user's.
        """
        self.out, self._name, self._overwrite = out, name, overwrite
        self._outputs, self._extras = list(outputs), list(extras)
        self._check()

    @contextmanager
    def writing(self, *, resume: Path | None = None) -> Iterator[Path]:
        """Give the folder to write to, or carry on in `resume`. Results are complete if the block raises nothing.

        Afterwards `path` is where they are. A failure or an interrupt is reported with that place.
        """
        with alone_in(self.out):
            self.path = resume or self.open()
            try:
                yield self.path
            except KeyboardInterrupt:
                console.print(f"Stopped. {self._whereabouts}", soft_wrap=True)
                raise
            except Exception as error:
                error.add_note(self._whereabouts)
                raise
            self.close()

    def open(self) -> Path:
        """Make the folder to write to. The caller is `alone_in` `out`."""
        self._check()  # again, since another command may have written there meanwhile
        if not self.out:
            with writing(RUNS):
                self.path = self._new_folder()
            return self.path
        with writing(self.out):
            self.path = self.out / UNFINISHED if _matches(self.out, self._outputs) else self.out
            if self._overwrite:
                self._clear_unfinished(self.out / UNFINISHED)
            self.path.mkdir(parents=True, exist_ok=True)
        return self.path

    def close(self) -> Path:
        """Put the results, which are complete, in place of any earlier ones. Returns where they are."""
        if not self.out or self.path == self.out:
            return self.path
        with HeldInterrupts(), writing(self.out):
            new = _matches(self.path, [*self._outputs, *self._extras])
            for name in _matches(self.out, self._outputs):
                if name not in new[1:]:
                    (self.out / name).unlink()
            for name in reversed(new):
                (self.out / name).parent.mkdir(exist_ok=True)
                (self.path / name).replace(self.out / name)
            self._clear_unfinished(self.path)
            self.path = self.out
        return self.path

    @property
    def _whereabouts(self) -> str:
        kept = f"; the earlier results in {self.out} are kept" if self.out and self.path != self.out else ""
        return f"What was written so far is in {self.path}{kept}"

    @property
    def _subfolders(self) -> list[Path]:
        """The folders that results are in, relative to their own, which comes last."""
        return sorted({Path(), *(Path(name).parent for name in self._outputs)}, reverse=True)

    def _clear_unfinished(self, folder: Path) -> None:
        patterns = [*self._outputs, *self._extras]
        for name in _matches(folder, [*patterns, *(str(draft_of(Path(name))) for name in patterns)]):
            (folder / name).unlink()
        for inner in self._subfolders:
            with suppress(OSError):  # it is absent, or the user has put files there
                (folder / inner).rmdir()

    def _check(self) -> None:
        out = self.out
        for folder in [top / inner for top in (out, out / UNFINISHED) for inner in self._subfolders] if out else [RUNS]:
            existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
            if not (os.path.isdir(existing) and os.access(existing, os.W_OK)):
                raise InputError(
                    f"cannot write to {out or RUNS}: {existing} is not a writable folder; choose another --out"
                )
        if not (out and os.path.isdir(out)):
            return
        patterns = [*self._outputs, *(f"{UNFINISHED}/{name}" for name in self._outputs)]
        taken = [str(found[0]) for name in patterns if (found := _matches(out, [name]))]
        if set(taken) <= _ALSO_INPUTS and (own := [name for name in taken if (out / name).stat().st_size]):
            raise InputError(f"{out} holds a {own[0]} that is no result of this command; choose another --out")
        for name, command in _OWNERS.items():
            if "task.yaml" in taken and (out / name).exists() and Path(name) not in _matches(out, self._outputs):
                raise InputError(f"{out} holds results of `stc-mpm {command}`; choose another --out")
        if taken and not self._overwrite:
            raise InputError(f"{out} already holds {', '.join(taken)}; choose another --out, or add --overwrite")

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
