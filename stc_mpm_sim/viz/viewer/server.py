"""A viser server that only this machine's own pages can reach."""

import contextlib
import io
from urllib.parse import urlsplit

import viser
from viser._messages import GuiUpdateMessage
from viser.infra import WebsockClientConnection

HOST = "127.0.0.1"
_OWN_HOSTS = (HOST, "localhost", "::1")  # on any port, so that it can be forwarded over SSH


class LoopbackServer(viser.ViserServer):
    def __init__(self, port: int, label: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()):  # its banner
            super().__init__(HOST, port, label, verbose=False)
        self._websock_server.on_client_connect(self._refuse_other_sites)
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.get_port()}"

    def resend_value(self, control: viser.GuiInputHandle) -> None:
        """To every browser. Assigning sends nothing when the server already holds that value."""
        self._websock_server.queue_message(GuiUpdateMessage(control._impl.uuid, {"value": control.value}))

    def request_share_url(self, verbose: bool = True) -> None:
        """Any client could otherwise open a public tunnel, with the button hidden or not."""

    async def _refuse_other_sites(self, client: WebsockClientConnection) -> None:
        """A browser lets any site open a WebSocket to loopback, but says which site it is."""
        connection = self._websock_server._live_connections[client.client_id]
        origin = connection.request.headers.get("Origin", "") if connection.request else ""
        if urlsplit(origin).hostname not in _OWN_HOSTS:
            connection.transport.abort()
            await connection.wait_closed()
