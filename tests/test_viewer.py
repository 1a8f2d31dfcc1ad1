"""The viewer, with a real browser's mouse."""

import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
import viser
import websockets
from commands import COMMAND, STORED_RECORDING
from PIL import Image
from websockets.sync.client import connect

from stc_mpm_sim.cli.folders import alone_in
from stc_mpm_sim.cli.run_folder import RunFolder
from stc_mpm_sim.envs.recording import Recording
from stc_mpm_sim.viz.viewer.server import LoopbackServer

PATIENCE = 180  # s; with no GPU, a loaded machine draws slowly
WIDTH, HEIGHT, CANVAS_WIDTH = 620, 480, 290
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def opened(*arguments):
    """The page of a command, which must fetch nothing else, and must end cleanly at Ctrl-C."""
    if not (chromium := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    if not os.environ.get("CI"):
        pytest.importorskip("playwright", reason="needs playwright")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    command = [COMMAND, *map(str, arguments), "--port", str(free_port())]
    with sync_playwright() as playwright, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--enable-unsafe-swiftshader"])
            page, requests = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}), []
            page.set_default_timeout(1000 * PATIENCE)
            page.on("request", lambda request: requests.append(request.url))
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            page.goto(f"{url}/?fixedDpr=0.5")
            page.add_style_tag(content=".mantine-Notifications-root {display: none}")  # that WebGL has no GPU
            yield page, expect
            assert all(request.startswith((url, f"blob:{url}", "data:")) for request in requests)
            browser.close()
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def field(page, label):
    return page.get_by_text(label, exact=True).locator("xpath=following::input[1]")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def wait_for_pixels(page, are_wanted, count):
    """Rows and columns of the 3D view's pixels that pass a test of red, green and blue, once there are so many."""
    for _ in range(PATIENCE):
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": CANVAS_WIDTH, "height": HEIGHT})
        found = np.argwhere(are_wanted(*np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int).transpose(2, 0, 1)))
        if len(found) >= count:
            return found
        page.wait_for_timeout(500)
    pytest.fail("the page never showed it")


def test_a_recording_plays_scrubs_and_changes_colour(tmp_path):
    folder, name = shutil.copytree(STORED_RECORDING, tmp_path / "copy"), "<b>a & b</b>"
    header = json.loads((folder / "recording.json").read_text())
    (folder / "recording.json").write_text(json.dumps(header | {"name": name}))
    with opened("view", folder, "--color", "piece") as (page, expect):
        expect(field(page, "Now")).to_have_value(re.compile(r"0.80 s, .* 2 pieces"))
        expect(page.get_by_text(name)).to_be_visible()
        expect(page.get_by_text("Force on the tool")).to_be_visible()
        assert not page.locator(".tabler-icon-share").count()
        wait_for_pixels(page, lambda red, green, blue: red > blue + 60, 300)  # the first piece's yellow

        track = page.locator(".mantine-Slider-track").bounding_box()
        page.mouse.click(track["x"] + track["width"] / 2, track["y"] + track["height"] / 2)
        rows = Recording(folder).forces()["knife"]
        expect(field(page, "Now")).to_have_value(f"0.40 s, {np.linalg.norm(rows[19, 1:]):.3g} N, 1 piece")

        choose(page, "Show", "particles")
        choose(page, "Colour by", "stress")
        expect(field(page, "Scale")).to_have_value(re.compile("kPa"))
        wait_for_pixels(page, lambda red, green, blue: (blue > green + 25) & (red > green), 30)  # the scale's low end
        page.get_by_role("button", name="Play").click()
        expect(field(page, "Now")).to_have_value(re.compile("0.80 s"))


def test_the_page_of_an_overwriting_run_follows_it_to_its_final_folder(tmp_path):
    shutil.copytree(STORED_RECORDING, tmp_path / "recording")
    destination = RunFolder(tmp_path, "test", overwrite=True)
    recording = shutil.copytree(STORED_RECORDING, destination.open() / "recording", dirs_exist_ok=True)
    last = max(recording.glob("frame_*"))
    held_back = last.rename(tmp_path / "held back")
    with opened("view", recording) as (page, expect):
        expect(field(page, "Now")).to_have_value(re.compile("^0.40 s"))
        with alone_in(tmp_path):
            destination.close()
            page.wait_for_timeout(2500)  # a slow move, during which the viewer misses its files
            held_back.rename(tmp_path / "recording" / last.name)
        expect(field(page, "Now")).to_have_value(re.compile("^0.80 s"))


def test_a_live_run_pauses_and_its_knife_is_dragged_through_the_food(tmp_path):
    still = "scene.tools.knife.path=[{time: 0, position: [0, 0, 0.045]}]"
    rig = ["knife_test", "scene.cell_size=0.01", still, "duration=600", "--threads", 1]
    with opened("run", *rig, "--view", "--out", tmp_path) as (page, expect):
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        arrow = wait_for_pixels(page, lambda red, green, blue: (blue > red + 120) & (blue > green + 60), 60)
        paused = (tmp_path / "recording/wrench.csv").read_text()
        row, column = arrow[arrow[:, 0] < arrow[:, 0].min() + 14].mean(axis=0)  # the head of the handle's z arrow
        page.mouse.move(column, row)
        page.wait_for_timeout(500)
        assert (tmp_path / "recording/wrench.csv").read_text() == paused

        page.mouse.down()
        page.mouse.move(column, HEIGHT - 5, steps=2)
        page.mouse.up()
        expect(field(page, "Now")).to_have_value(re.compile("2 pieces"))
        page.get_by_role("button", name="Finish and save").click()
        page.get_by_role("button", name="Start again by hand").click()
        expect(field(page, "Now")).to_have_value("1.00 s, 0 N, 1 piece")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["pieces"] == pytest.approx([0.096, 0.096]) and "by hand" in summary["warnings"][-1]
    assert Recording(tmp_path).forces()["knife"][:, 3].max() > 30 * 0.06 and Recording(tmp_path / "by_hand_1").times


def test_the_server_is_for_this_machines_own_pages_alone(monkeypatch):
    monkeypatch.delattr(viser._viser, "ViserTunnel")  # so that no tunnel can be opened, even if this fails
    server = LoopbackServer(free_port(), "test")
    address, version = f"ws://127.0.0.1:{server.get_port()}", [f"viser-v{viser.__version__}"]
    try:
        with connect(address, origin="http://localhost:9000", subprotocols=version, proxy=None) as own:
            assert own.recv(PATIENCE)
            (connection,) = server._websock_server._live_connections.values()
            assert [listener.getsockname()[0] for listener in connection.server.sockets] == ["127.0.0.1"]
        with (
            pytest.raises(websockets.ConnectionClosed),
            connect(address, origin="http://other.invalid", subprotocols=version, proxy=None) as other,
        ):
            other.recv(PATIENCE)
        assert server.request_share_url() is None
    finally:
        server.stop()
