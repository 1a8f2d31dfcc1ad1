"""The folder of one run, which is written to as the run goes."""

import contextlib
from pathlib import Path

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
_FILES = (*OUTPUTS, *recorder.FILES)
_UNFINISHED_FILES = tuple(f"{UNFINISHED}/{name}" for name in _FILES)


class RunFolder:
    """Earlier results stay until the run that replaces them has ended. Until then it is in a folder inside theirs."""

    def __init__(self, out: Path | None, name: str, *, overwrite: bool) -> None:
        self._out, self._name, self._overwrite = out, name, overwrite
        self._checked()

    def open(self) -> Path:
        destination = self._checked()  # again, since another run may have begun there
        if self._out and self._overwrite and any(any(self._out.glob(name)) for name in _FILES):
            destination = ResultsFolder(self._out / UNFINISHED, self._name, _FILES, overwrite=True)
        self._folder = destination.create()
        return self._folder

    def close(self) -> Path:
        """Where the results now are."""
        if self._out is None or self._folder == self._out:
            return self._folder
        ResultsFolder(self._out, self._name, _FILES, overwrite=True).create()
        (self._out / recording.FOLDER).mkdir(exist_ok=True)
        for path in [path for name in _FILES for path in self._folder.glob(name)]:
            path.replace(self._out / path.relative_to(self._folder))
        with contextlib.suppress(OSError):  # the user has put files there
            (self._folder / recording.FOLDER).rmdir()
            self._folder.rmdir()
        return self._out

    def _checked(self) -> ResultsFolder:
        destination = ResultsFolder(self._out, self._name, _FILES + _UNFINISHED_FILES, overwrite=self._overwrite)
        if self._out:
            for inner in (recording.FOLDER, UNFINISHED):  # they must be writable too
                ResultsFolder(self._out / inner, self._name, (), overwrite=False)
        return destination
