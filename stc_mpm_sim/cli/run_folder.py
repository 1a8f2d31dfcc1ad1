"""The folder of one run, which is written to as the run goes."""

from pathlib import Path

from stc_mpm_sim.cli.common import warn
from stc_mpm_sim.cli.folders import UNFINISHED, ResultsFolder
from stc_mpm_sim.recording import recorder, recording

OUTPUTS = (
    "summary.json",
    "task.yaml",
    "wrench.csv",
    "wrench.partial.csv",
    "sensors.csv",
    "sensors.partial.csv",
    "records.csv",
    "particles.npz",
    "report.png",
    *recorder.FILES,
)
_DERIVED = ("movie.gif", "still.png", "export", "by_hand_*")  # by other commands, so they are left


def open_recording(results: Path) -> recording.Recording:
    if (results / UNFINISHED / recording.FOLDER).is_dir():
        warn([f"this is the earlier run in {results}; a later one that is not complete is in {results / UNFINISHED}"])
    return recording.Recording(results)


class RunFolder(ResultsFolder):
    def __init__(self, out: Path | None, name: str, *, overwrite: bool) -> None:
        super().__init__(out, name, OUTPUTS, overwrite=overwrite)

    def close(self) -> Path:
        written_in, folder = self.path, super().close()
        if folder != written_in and (stale := sorted(path.name for name in _DERIVED for path in folder.glob(name))):
            warn([f"{', '.join(stale)} in {folder} came from the earlier run"])
        return folder
