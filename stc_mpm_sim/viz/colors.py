"""One colour per piece, for pictures and point clouds."""

import numpy as np

_HEX = "eec878 68a6ce 8abe7e de826e aa8cc8 78c8c4 e8a0c0 b09070 c8d060 6c7cc0 f0a050 9ca4ac 50a078"
_PALETTE = np.frombuffer(bytes.fromhex(_HEX), np.uint8).reshape(-1, 3)


def piece_colors(pieces: np.ndarray) -> np.ndarray:
    """(n, 3) RGB bytes."""
    return _PALETTE[pieces % len(_PALETTE)]
