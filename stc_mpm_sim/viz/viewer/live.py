"""The page for a run in progress, which can hold the run still or take its tool."""

import time

import viser

from stc_mpm_sim.envs.capture import Capture
from stc_mpm_sim.envs.recording import Recording
from stc_mpm_sim.envs.steering import Steering, steerable_tool
from stc_mpm_sim.envs.task import Task
from stc_mpm_sim.viz.viewer.player import TICK, Player

SETTLING = 1.0  # s that a run by hand goes on for once its tool has stopped


class LivePage:
    def __init__(self, task: Task, capture: Capture, recording: Recording, port: int) -> None:
        self._task, self._capture, self._tool = task, capture, steerable_tool(task.scene.config)
        self.player = Player(recording, port)
        self._handle, gui = self.player.view.handle, self.player.server.gui
        self._note = gui.add_text("Run", "", multiline=True, disabled=True, order=-3)
        self._finish = gui.add_button("Finish and save", visible=False, color="green", order=-2)
        self._again = gui.add_button("Start again by hand", visible=False, color="green", order=-1)
        self._handle.on_update(self._grab)
        self._finish.on_click(self._press)
        self._again.on_click(self._press)
        self._steering: Steering | None = None
        self._grabbed = self._held = self._pressed = False
        self._moved_at = self._paced = 0.0
        self.taken_at: float | None = None  # s of the run, from which its tool was moved by hand
        self._note.value = "Running." + " Drag the handle to take the tool." * bool(self._tool)

    def wait_for_browser(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.player.watched and time.monotonic() < deadline:
            time.sleep(TICK)

    def between_periods(self, ended: bool) -> bool:
        """Draws, and waits while paused or ahead of the clock. Returns whether the run ends; by hand, the user says."""
        scene, player = self._task.scene, self.player
        now = float(scene.time[0])
        self._handle.visible = self._tool is not None
        while not self._pressed and (self._steering or not ended):
            if self._grabbed and not self._steering:
                self.take_tool()
            elif self._tool and not self._steering:
                player.view.handle_pose = scene.tool_pose(self._tool)[0]
            player.update((now, self._capture.frame))
            early = self._paced - time.monotonic() if player.watched else 0.0
            if player.playing and early <= 0 and self._is_busy(now):
                period = self._task.config.control_period / player.speed
                self._paced = max(self._paced + period, time.monotonic() - 0.1)
                return False
            time.sleep(early if 0 < early < TICK else TICK)
        return True

    def take_tool(self) -> None:
        assert self._tool
        self._steering = Steering(self._task, self._tool)
        self.taken_at = self._moved_at = float(self._task.scene.time[0])
        if not self._grabbed:
            self.player.view.handle_pose = self._steering.goal
        self._steering.steer()
        self._note.value = "By hand: drag the handle, and the tool follows. Time stands still while the tool does."
        self._finish.visible, self._again.visible, self.player.playing = True, False, True

    def replay(self, recording: Recording, note: str) -> None:
        """The run that has ended, until the user asks to start again."""
        if self._steering:
            self._steering.release()
        self._steering, self.taken_at, self._grabbed, self._pressed = None, None, False, False
        self._handle.visible, self._finish.visible, self._again.visible = False, False, self._tool is not None
        self._note.value = note
        self.player.open(recording, at=recording.times[-1] if self.player.watched else 0.0)
        self.player.play_until(lambda: self._pressed)
        self._pressed = False

    def _is_busy(self, now: float) -> bool:
        if not self._steering:
            return True
        let_go = self._grabbed and not self._held  # read first, so that the goal is then the drag's last
        if self._grabbed:
            self._steering.goal = self.player.view.handle_pose
        if self._steering.steer():
            self._moved_at = now
        elif let_go and not self._held:  # back from where the tool cannot follow, such as under the table
            self._grabbed = False
            self._steering.goal = self.player.view.handle_pose = self._steering.commanded
        return now - self._moved_at < SETTLING

    async def _grab(self, event: viser.TransformControlsEvent) -> None:
        self._held = event.phase != "end"
        self._grabbed = self.player.playing = True

    async def _press(self, event: viser.GuiEvent) -> None:
        self._pressed = self._pressed or event.target.visible  # the second half of a double click finds it hidden
