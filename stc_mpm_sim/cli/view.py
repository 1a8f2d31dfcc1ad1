"""stc-mpm view"""

import contextlib

from stc_mpm_sim.cli.common import Coloring, Port, Results
from stc_mpm_sim.core.errors import require_choice
from stc_mpm_sim.core.extras import require_extra


def view(results: Results, color: Coloring = "material", port: Port = 8080) -> None:
    """Play a run's recording in a browser."""
    from stc_mpm_sim.cli.run_folder import open_recording
    from stc_mpm_sim.viz.looks import COLORINGS

    require_choice("--color", color, COLORINGS)
    recording = open_recording(results)
    require_extra("view", "the viewer", "viser")
    from stc_mpm_sim.viz.viewer.player import Player

    player = Player(recording, port, color)
    with contextlib.suppress(KeyboardInterrupt):
        print(f"Open {player.server.url} in a browser. Ctrl-C closes the viewer.", flush=True)
        player.play_until(lambda: False)
