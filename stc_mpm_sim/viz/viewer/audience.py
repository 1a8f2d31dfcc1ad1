"""The browsers that have the page open. One connects long before it has drawn anything, on a slow machine."""

import contextlib
import threading
import time
from collections.abc import Callable

import viser

FIRST_LOOK = 0.5  # s that a scene stands on the screen before it moves
MOST_PROBES = 100  # each takes a browser a frame; one that hides its canvas, for privacy, would never pass


class Audience:
    def __init__(self, server: viser.ViserServer, has_drawn: Callable[[viser.ClientHandle], bool]) -> None:
        """`has_drawn` asks a browser whether the scene is on its screen, and blocks until it answers."""
        self._server, self._has_drawn = server, has_drawn
        self._ready: set[int] = set()
        server.on_client_connect(self._watch)

    @property
    def present(self) -> bool:
        return bool(self._server.get_clients())

    @property
    def ready(self) -> bool:
        """Whether some browser has the scene on its screen."""
        return any(client in self._ready for client in self._server.get_clients())

    def expect_new_scene(self) -> None:
        self._ready = set()
        for client in self._server.get_clients().values():
            self._watch(client)

    def _watch(self, client: viser.ClientHandle) -> None:
        """On a daemon thread, since a hidden tab does not answer until it is shown."""
        threading.Thread(target=self._await_drawing, args=(client, self._ready), daemon=True).start()

    def _await_drawing(self, client: viser.ClientHandle, ready: set[int]) -> None:
        with contextlib.suppress(RuntimeError):  # it has gone, or cannot say
            for _ in range(MOST_PROBES):
                if self._has_drawn(client):
                    break
                time.sleep(0.1)
        time.sleep(FIRST_LOOK)
        ready.add(client.client_id)
