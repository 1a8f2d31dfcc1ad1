"""Step an episode into its folder, with a page that watches it if one is asked for."""

import contextlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import Progress

from stc_mpm_sim.cli.common import console, warn
from stc_mpm_sim.cli.folders import alone_in
from stc_mpm_sim.cli.run_folder import RunFolder
from stc_mpm_sim.envs import results
from stc_mpm_sim.envs.capture import Capture
from stc_mpm_sim.envs.episode import Episode, begin_episode, step_periods
from stc_mpm_sim.envs.frames import Frame
from stc_mpm_sim.envs.recorder import Recorder
from stc_mpm_sim.envs.recording import Recording
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.managers.task_files import dump_task
from stc_mpm_sim.viz.report import write_report

if TYPE_CHECKING:
    from stc_mpm_sim.viz.viewer.live import LivePage

BROWSER_WAIT = 20  # s


class RecordedRun:
    def __init__(self, task: Task, name: str, *, port: int | None) -> None:
        """With no `port` there is no page."""
        self._task, self._capture, self._port = task, Capture(task.scene, name), port
        self._page: LivePage | None = None

    def run(self, destination: RunFolder) -> None:
        """With a page, it then serves until Ctrl-C. Each further run by hand gets a folder inside the first's."""
        folder = self._record(destination)
        try:
            self._task.scene.raise_on_fault()
        finally:  # a run that diverged is worth a look too
            with contextlib.suppress(KeyboardInterrupt):
                if self._page:
                    self._serve(self._page, folder)

    @property
    def _taken_at(self) -> float | None:
        return self._page.taken_at if self._page else None

    @property
    def _hand_note(self) -> str:
        return f"the tool was moved by hand from {self._taken_at:.2f} s, so task.yaml does not repeat this run"

    def _serve(self, page: "LivePage", first: Path) -> None:
        folder = first
        while True:
            fault = self._task.scene.faults[0]
            print(f"The viewer stays at {page.player.server.url} until Ctrl-C.", flush=True)
            page.replay(Recording(folder), f"The simulation {fault}." if fault else f"Saved in {folder}")
            self._task.reset(seed=self._task.config.seed)
            page.take_tool()
            free = next(path for number in count(1) if not (path := first / f"by_hand_{number}").exists())
            folder = self._record(RunFolder(free, self._capture.stage.name, overwrite=False))

    def _record(self, destination: RunFolder) -> Path:
        episode, start = begin_episode(self._task), self._capture.frame()
        periods = step_periods(self._task, episode)
        ended = next(periods, None)  # most bad input has shown by now, and nothing is written yet
        with alone_in(destination.out):
            folder = destination.open()
            self._step_into(folder, episode, start, periods, ended)
            if self._task.scene.running[0]:
                return self._write_results(folder, destination, episode)
            results.write_wrenches(folder / "wrench.partial.csv", episode)
            return destination.close()

    def _step_into(
        self, folder: Path, episode: Episode, start: Frame, periods: Iterator[bool], ended: bool | None
    ) -> None:
        """`ended` is what the first period gave, and is None after a fault."""
        task, scene, by_hand = self._task, self._task.scene, False
        (folder / "task.yaml").write_text(dump_task(task.config), encoding="utf-8")
        recorder = Recorder(folder, self._capture, start, duration=task.config.duration)
        if ended is not None:
            recorder.add_period(episode)
        self._show(folder)
        with Progress(console=console) as progress:
            bar = progress.add_task("Simulating", total=task.config.duration)
            while ended is not None and not (self._page.between_periods(ended) if self._page else ended):
                if self._taken_at is not None and not by_hand:  # at once, since the run may never get a summary
                    by_hand = True
                    (folder / "task.yaml").write_text(f"# Note: {self._hand_note}.\n{dump_task(task.config)}", "utf-8")
                if (ended := next(periods, None)) is not None:
                    recorder.add_period(episode, by_hand=by_hand)
                    progress.update(bar, completed=episode.times[-1])
            if scene.running[0]:
                recorder.finish(episode)
                progress.update(bar, total=episode.times[-1], completed=episode.times[-1])

    def _show(self, folder: Path) -> None:
        if self._page:
            self._page.player.open(Recording(folder))
        elif self._port:
            from stc_mpm_sim.viz.viewer.live import LivePage

            self._page = LivePage(self._task, self._capture, Recording(folder), self._port)
            print(
                f"Open {self._page.player.server.url} in a browser; the run waits {BROWSER_WAIT} s for one.", flush=True
            )
            self._page.wait_for_browser(BROWSER_WAIT)

    def _write_results(self, folder: Path, destination: RunFolder, episode: Episode) -> Path:
        scene = self._task.scene
        summary = results.summarise(scene, episode)
        if self._taken_at is not None:
            summary["warnings"].append(self._hand_note)
        results.write_wrenches(folder / "wrench.csv", episode)
        results.write_json(folder / "summary.json", summary)
        results.write_records(folder / "records.csv", episode)
        results.write_particles(folder / "particles.npz", scene, episode)
        write_report(folder / "report.png", scene, episode, Recording(folder))
        folder = destination.close()
        print(
            f"{self._capture.stage.name}: {'success' if episode.success else 'no success'}; "
            f"pieces: {len(summary['pieces'])}; mass lost: {summary['mass_lost']:.3g} kg; "
            f"{summary['particles']:,} particles for {summary['sim_seconds']:g} s at "
            f"{summary['real_time_factor']:.2g} times real time\nResults are in {folder}"
        )
        warn(summary["warnings"])
        return folder
