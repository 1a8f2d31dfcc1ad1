"""The folder of one run, which is written to as the run goes."""

import contextlib
from pathlib import Path

from stc_mpm_sim.cli.common import warn
from stc_mpm_sim.cli.folders import ResultsFolder
from stc_mpm_sim.envs import recorder, recording

OUTPUTS = (
    "task.yaml",
    "wrench.csv",
    "wrench.partial.csv",
    "records.csv",
    "summary.json",
    "particles.npz",
    "report.png",
)
UNFINISHED = "unfinished"
_DERIVED = ("movie.gif", "still.png", "export", "by_hand_*")  # by other commands, so they are left
_FILES = (*OUTPUTS, *recorder.FILES)
_UNFINISHED_FILES = tuple(f"{UNFINISHED}/{name}" for name in _FILES)


def open_recording(results: Path) -> recording.Recording:
    if (results / UNFINISHED / recording.FOLDER).is_dir():
        warn([f"this is the earlier run in {results}; the one that is to replace it is in {results / UNFINISHED}"])
    return recording.Recording(results)


class RunFolder:
    """Earlier results stay until the run that replaces them has ended. Until then it is in a folder inside theirs."""

    def __init__(self, out: Path | None, name: str, *, overwrite: bool) -> None:
        self.out, self._name, self._overwrite = out, name, overwrite
        self._checked()

    def open(self) -> Path:
        destination = self._checked()  # again, since another run may have begun there
        if self.out and self._overwrite and any(any(self.out.glob(name)) for name in _FILES):
            destination = ResultsFolder(self.out / UNFINISHED, self._name, _FILES, overwrite=True)
        self._folder = destination.create()
        return self._folder

    def close(self) -> Path:
        """Where the results now are."""
        if self.out is None or self._folder == self.out:
            return self._folder
        ResultsFolder(self.out, self._name, _FILES, overwrite=True).create()
        (self.out / recording.FOLDER).mkdir(exist_ok=True)
        for path in [path for name in _FILES for path in self._folder.glob(name)]:
            path.replace(self.out / path.relative_to(self._folder))
        with contextlib.suppress(OSError):  # the user has put files there
            (self._folder / recording.FOLDER).rmdir()
            self._folder.rmdir()
        if stale := sorted(path.name for name in _DERIVED for path in self.out.glob(name)):
            warn([f"{', '.join(stale)} in {self.out} came from the earlier run"])
        return self.out

    def _checked(self) -> ResultsFolder:
        destination = ResultsFolder(self.out, self._name, _FILES + _UNFINISHED_FILES, overwrite=self._overwrite)
        if self.out:
            for inner in (recording.FOLDER, UNFINISHED):  # they must be writable too
                ResultsFolder(self.out / inner, self._name, (), overwrite=False)
        return destination
