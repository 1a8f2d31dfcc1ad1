"""One colour per piece, for pictures and point clouds."""

import numpy as np

_PALETTE = np.array(
    [(238, 200, 120), (104, 166, 206), (138, 190, 126), (222, 130, 110), (170, 140, 200), (120, 200, 196)], np.uint8
)


def piece_colors(pieces: np.ndarray) -> np.ndarray:
    """(n, 3) RGB bytes."""
    return _PALETTE[pieces % len(_PALETTE)]
