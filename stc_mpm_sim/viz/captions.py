"""What is written over a picture: the time, the force so far, and a colour scale."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stc_mpm_sim.viz.looks import DAMAGE_COLORS, STRESS_COLORS

_SHARPNESS = 3  # drawn this much larger and then reduced, since Pillow's lines are not smooth
_PANEL, _CURVE = (20, 26, 32, 150), (255, 196, 84)


def add_force_plot(picture: Image.Image, forces: np.ndarray | None, time: float) -> None:
    """Bottom left. `forces` is (periods, 4): time and force."""
    panel, pen = _panel(picture, 0.2 if forces is not None else 0.07)
    text = f"{time:.2f} s"
    if forces is not None:
        times, sizes = forces[:, 0], np.linalg.norm(forces[:, 1:], axis=1)
        text += f"    {np.interp(time, times, sizes):.{int(np.clip(2 - np.log10(sizes.max() + 1e-6), 0, 8))}f} N"
        x = panel.width * (0.06 + 0.88 * times / max(times[-1], 1e-9))
        y = panel.height * (0.9 - 0.52 * sizes / max(sizes.max(), 1e-9))
        for shown, color in ((times >= 0, (150, 156, 162, 200)), (times <= time + 1e-6, _CURVE)):
            if shown.sum() > 1:
                pen.line(np.c_[x, y][shown].ravel().tolist(), color, max(1, panel.height // 40), "curve")
    _finish(picture, panel, pen, text, right=False)


def add_color_scale(picture: Image.Image, coloring: str, stress_scale: float) -> None:
    """Bottom right, if the colours stand for numbers."""
    if coloring not in ("damage", "stress"):
        return
    panel, pen = _panel(picture, 0.11)
    colors = (STRESS_COLORS if coloring == "stress" else DAMAGE_COLORS)(np.linspace(0, 1, 256)[None], bytes=True)
    bar = Image.fromarray(colors).resize((int(0.88 * panel.width), panel.height // 5))
    panel.paste(bar, (int(0.06 * panel.width), int(0.65 * panel.height)))
    label = f"stress, 0 to {stress_scale / 1000:.3g} kPa" if coloring == "stress" else "damage, 0 to 1"
    _finish(picture, panel, pen, label, right=True)


def _unit(picture: Image.Image) -> float:
    return min(picture.height, 0.75 * picture.width)


def _panel(picture: Image.Image, height: float) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    width, height = (_SHARPNESS * round(share * _unit(picture)) for share in (0.42, height))
    panel = Image.new("RGBA", (width, height), _PANEL)
    return panel, ImageDraw.Draw(panel)


def _finish(picture: Image.Image, panel: Image.Image, pen: ImageDraw.ImageDraw, text: str, *, right: bool) -> None:
    pen.text((0.06 * panel.width, 0.025 * panel.width), text, "white", ImageFont.load_default(0.085 * panel.width))
    panel, margin = panel.reduce(_SHARPNESS), round(0.025 * _unit(picture))
    left = picture.width - panel.width - margin if right else margin
    picture.paste(panel, (left, picture.height - panel.height - margin), panel)
