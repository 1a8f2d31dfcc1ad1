"""A kind of shape is one file: the guide's torus, dropped into a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import stc_mpm_sim

RADIUS, TUBE, TOP = 0.02, 0.008, 0.015
CONTACT = TOP + TUBE  # its height at the first touch
PROGRAM = f"""
import json
import numpy as np
from stc_mpm_sim.api import InputError, Scene, load_task

def task(tube):
    stroke = [dict(time=0, position=[0, 0, {CONTACT + 0.002}]), dict(time=0.1, position=[0, 0, {CONTACT - 0.002}])]
    ring = dict(shape=dict(torus=dict(radius={RADIUS}, tube=tube)), path=stroke)
    slab = dict(shape=dict(box=[0.07, 0.07, {TOP}]), material=dict(preset="tofu"))
    return load_task(dict(scene=dict(cell_size=0.005, bodies=dict(slab=slab), tools=dict(ring=ring))))

scene = Scene(task({TUBE}).scene)
start, impulses = scene.positions[0], []
for _ in range(12):
    scene.step(5)
    impulses.append(float(scene.tool_impulse("ring")[0, 2]))
scene.raise_on_fault()
try:
    task(0.03)
except InputError as error:
    print(json.dumps([start.tolist(), scene.positions[0].tolist(), impulses, str(error)]))
"""


def test_the_guides_torus_presses_a_ring_into_tofu(tmp_path):
    package = Path(stc_mpm_sim.__file__).parent
    shutil.copytree(package, tmp_path / package.name)
    guide = (Path(__file__).parents[1] / "docs/extending.md").read_text()
    code = re.search(r"## A shape\n.*?```py\n(.*?)```", guide, re.DOTALL)[1]
    (tmp_path / package.name / "geometry/shapes/torus.py").write_text(code)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    start, end, impulses, refusal = json.loads(run.stdout)

    forces = np.diff(impulses, prepend=0) / 0.01  # it touches after 0.05 s
    assert not forces[:4].any() and (forces[6:] > 1).all()
    start, sunk = np.array(start), np.subtract(start, end)[:, 2]
    on_top, from_axis = start[:, 2] > TOP - 0.002, np.hypot(start[:, 0], start[:, 1])
    assert sunk[on_top & (np.abs(from_axis - RADIUS) < 0.001)].mean() == pytest.approx(0.002, abs=0.0005)
    assert sunk[on_top & (from_axis < 0.005)].max() < 0.0003
    assert refusal.endswith("scene.tools.ring.shape.torus.tube must be under its radius")
