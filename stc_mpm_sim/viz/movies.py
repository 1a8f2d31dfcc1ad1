"""A recording as a GIF or an MP4."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from stc_mpm_sim.viz.captions import add_color_scale, add_force_plot
from stc_mpm_sim.viz.raster import draw
from stc_mpm_sim.viz.shots import Shot

RATE = 25  # pictures a second, one for each frame
HOLD = 1.0  # s on a GIF's last picture, before it loops
UNSEEN_CHANGE = 2  # levels of 255 by which a GIF's pixel may be stale, so that it need not be stored again
MAX_GIF_PIXELS = 200_000_000  # over all its pictures, which Pillow holds at once; frames are skipped to fit

Tracker = Callable[[Sequence[int]], Iterable[int]]  # shows the progress through some frames


class _Pictures:
    def __init__(self, shot: Shot) -> None:
        self._shot, self._forces = shot, next(iter(shot.recording.forces().values()), None)

    def __call__(self, index: int) -> Image.Image:
        shot, recording = self._shot, self._shot.recording
        picture = Image.fromarray(
            draw(shot.props(index), shot.camera, shot.width, shot.height, table=recording.stage.table)
        )
        add_force_plot(picture, self._forces, recording.times[index])
        add_color_scale(picture, shot.coloring, shot.stress_scale)
        return picture


def write_gif(path: Path, shot: Shot, track: Tracker = iter) -> None:
    """With one palette and no dithering, only the pixels that change are stored."""
    last, picture_of = len(shot.recording.times) - 1, _Pictures(shot)
    samples = np.vstack([np.array(picture_of(index)) for index in sorted({0, last // 3, 2 * last // 3, last})])
    palette = np.reshape(Image.fromarray(samples).quantize(255, kmeans=2).getpalette() or [], (-1, 3))
    stride = 1 + last * shot.width * shot.height // MAX_GIF_PIXELS
    indices = [*range(0, last, stride), last]
    first, *rest = _in_palette(map(picture_of, track(indices)), palette)
    delays = [1000 * stride // RATE] * len(rest) + [1000 * HOLD]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=delays if rest else delays[0], loop=0)


def _in_palette(pictures: Iterable[Image.Image], palette: np.ndarray) -> Iterator[Image.Image]:
    """Pillow's own lookup drops each channel's low bits, which turns soft shadows into bands."""
    tree, shown = KDTree(palette), None
    for picture in pictures:
        rgba = np.array(picture.convert("RGBA")).reshape(-1, 4)
        colors, pixels = np.unique(rgba.view("<u4").ravel(), return_inverse=True)
        nearest = tree.query(colors.view(np.uint8).reshape(-1, 4)[:, :3])[1].astype(np.uint8)[pixels]
        if shown is not None:
            nearest = np.where(np.abs(palette[shown] - rgba[:, :3]).max(axis=1) <= UNSEEN_CHANGE, shown, nearest)
        indexed, shown = Image.frombytes("P", picture.size, nearest.tobytes()), nearest
        indexed.putpalette(palette.astype(np.uint8).tobytes())
        yield indexed


def write_mp4(path: Path, shot: Shot, track: Tracker = iter) -> None:
    """H.264, whose width and height must be even."""
    import imageio_ffmpeg

    picture_of, size = _Pictures(shot), (shot.width, shot.height)
    writer = imageio_ffmpeg.write_frames(str(path.absolute()), size, fps=RATE, quality=7, macro_block_size=2)
    writer.send(None)
    try:
        with closing(writer):
            for index in track(range(len(shot.recording.times))):
                writer.send(picture_of(index).tobytes())
        imageio_ffmpeg.count_frames_and_secs(path.absolute())  # the writer does not look at how ffmpeg ended
    except (OSError, RuntimeError) as error:
        raise OSError("ffmpeg stopped before its end, as it does when the disk is full") from error
