"""stc-mpm view"""

import contextlib

from stc_mpm_sim.cli.common import Coloring, Port, Results
from stc_mpm_sim.cli.folders import wait_for_writer
from stc_mpm_sim.errors import InputError, require_choice
from stc_mpm_sim.extras import require_extra


def view(results: Results, color: Coloring = "material", port: Port = 8080) -> None:
    """Play a run's recording in a browser."""
    from stc_mpm_sim.cli.run_folder import UNFINISHED, open_recording
    from stc_mpm_sim.viz.looks import COLORINGS

    require_choice("--color", color, COLORINGS)
    recording = open_recording(results)
    run = recording.folder.resolve().parent
    require_extra("view", "the viewer", "viser")
    from stc_mpm_sim.viz.viewer.player import Player

    player = Player(recording, port, color)
    with contextlib.suppress(KeyboardInterrupt):
        print(f"Open {player.server.url} in a browser. Ctrl-C closes the viewer.", flush=True)
        try:
            player.play_until(lambda: False)
        except InputError:
            if run.name != UNFINISHED:
                raise
            wait_for_writer(run.parent)  # a run that has ended moves its files up
            if recording.folder.exists():  # so this one did not: it is damaged
                raise
            player.follow(open_recording(run.parent))
            player.play_until(lambda: False)
