"""Write a recording as a run goes. A file appears whole or not at all, so a run may be killed at any moment."""

import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from stc_mpm_sim.core.files import drafting, write_whole, writing
from stc_mpm_sim.recording import recording
from stc_mpm_sim.recording.capture import Capture
from stc_mpm_sim.recording.episode import Episode
from stc_mpm_sim.recording.frames import Frame, Stage
from stc_mpm_sim.recording.results import WRENCH_HEADER, wrench_lines

FRAME_GAP = 0.04  # s, or a hundredth of a short run
PARTICLE_FRAMES = 4_000_000  # particles times frames, which sets a recording's size
LEAST_FRAMES, MOST_FRAMES = 32, 1000

# Everything that it writes, from the results' folder.
FILES = tuple(
    f"{recording.FOLDER}/{name}" for name in (recording.HEADER, recording.STAGE, recording.WRENCHES, recording.FRAMES)
)


class Recorder:
    def __init__(self, results: Path, capture: Capture, first: Frame, *, duration: float) -> None:
        self._folder, self._capture = results / recording.FOLDER, capture
        self._allowed = int(np.clip(PARTICLE_FRAMES // len(capture.stage.volume), LEAST_FRAMES, MOST_FRAMES))
        self._gap = max(min(FRAME_GAP, duration / 100), duration / self._allowed)
        # Digits that no picture shows would be most of the file.
        self._grain = 2.0 ** np.floor(np.log2(min(min(body.cell) for body in capture.stage.bodies) / 256))
        self._frames, self._last_time = 0, 0.0
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
        write_whole(self._folder / recording.WRENCHES, WRENCH_HEADER)
        self._write_frame(first)
        self._write_stage(capture.stage)

    def add_period(self, episode: Episode, *, by_hand: bool = False) -> None:
        """A run by hand has no duration to plan for, so its frames thin out as it goes on."""
        path = self._folder / recording.WRENCHES
        with writing(path), path.open("a", encoding="utf-8", newline="") as file:
            file.write(wrench_lines(episode, -1))
        now = episode.times[-1]
        gap = max(min(self._gap, FRAME_GAP), now / self._allowed) if by_hand else self._gap
        if now - self._last_time > 0.999 * gap:
            self._write_frame(self._capture.frame())

    def finish(self, episode: Episode) -> None:
        """With a frame of the end; not after a fault, which leaves no state to draw."""
        if episode.times[-1] > self._last_time:
            self._write_frame(self._capture.frame())

    def _write_stage(self, stage: Stage) -> None:
        arrays = {name: getattr(stage, name) for name in recording.PARTICLE_ARRAYS}
        for index, shape in enumerate(stage.shapes):
            arrays |= {f"vertices_{index}": shape.vertices, f"faces_{index}": shape.faces}
        self._write_arrays(recording.STAGE, arrays)
        header = {"format_version": recording.FORMAT_VERSION}
        header |= {name: getattr(stage, name) for name in ("name", "table", "presets", "tools", "knives", "links")}
        shapes = [{"link": shape.link, "color": shape.color, "metal": shape.metal} for shape in stage.shapes]
        text = json.dumps(header | {"bodies": [asdict(body) for body in stage.bodies], "shapes": shapes})
        write_whole(self._folder / recording.HEADER, text + "\n")

    def _write_frame(self, frame: Frame) -> None:
        mantissa, exponent = np.frexp(frame.stress)
        rounded = {
            "position": np.asfortranarray(np.round(frame.position / self._grain) * self._grain, np.float32),
            "stress": np.ldexp(np.round(mantissa * 256) / 256, exponent),
            "damage": frame.damage.astype(np.float16),
        }
        self._write_arrays(f"frame_{self._frames:05}.npz", vars(frame) | rounded)
        self._frames, self._last_time = self._frames + 1, frame.time

    def _write_arrays(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        """As `np.savez_compressed` does, but at the fastest level of compression."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for key, array in arrays.items():
                with archive.open(f"{key}.npy", "w") as file:
                    np.save(file, array, allow_pickle=False)
        with drafting(self._folder / name, sync=False) as draft:
            draft.write_bytes(packed.getbuffer())
