"""The commands, run as a user would: once installed for each exit status, and otherwise in this process."""

import csv
import json
import subprocess
import sys

import matplotlib.image
import numpy as np
import pytest
from commands import QUICK, in_process, stc_mpm

from stc_mpm_sim.recording.recording import Recording


def summary_of(*arguments, out, command=in_process):
    result = command("run", *arguments, "--out", out, "--device", "cpu")
    assert result.returncode == 0, result.stderr
    return json.loads((out / "summary.json").read_text())


def test_list():
    assert [line.split()[0] for line in stc_mpm("list").stdout.splitlines()] == [
        "cut_jelly",
        "cut_peanut_brittle",
        "cut_to_stone",
        "cut_tofu",
        "cut_wax",
        "dice_potato",
        "knife_test",
        "peel_cucumber",
        "saw_tomato",
        "scalpel",
        "scoop_icecream",
        "score_meat",
        "score_rind",
        "serve_slices",
        "shovel_sand",
        "slice_cucumber",
        "wire_cheese",
    ]


def test_cut_tofu_and_its_repeat(tmp_path):
    first, again = tmp_path / "first", tmp_path / "again"
    summary = summary_of("cut_tofu", "--seed", 3, "--threads", 2, out=first, command=stc_mpm)
    assert summary["success"] and summary["mass_lost"] == 0 and summary["particles"] >= 1500
    assert summary["pieces"] == pytest.approx([0.096, 0.096], rel=0.005)  # 0.2 mm off the middle

    with (first / "wrench.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert ",".join(rows[0]) == "time,tool,x,y,z,fx,fy,fz,tx,ty,tz"
    forces = [float(row["fz"]) for row in rows]
    assert forces[0] == forces[-1] == 0 and 20 * 0.06 < max(forces) < 5

    particles = np.load(first / "particles.npz")
    assert particles["active"].all() and not particles["damage"].any()
    moved = (particles["position"] - particles["initial_position"])[:, 1]
    assert moved[particles["piece"] == 0].mean() * moved[particles["piece"] == 1].mean() < 0
    assert matplotlib.image.imread(first / "report.png").std() > 0.05

    recording = Recording(first)
    for index in (0, len(recording.times) // 2):  # the drawn fingers close on the drawn handle
        poses = dict(zip(recording.stage.links, recording.frame(index).poses, strict=True))
        pads = [
            np.linalg.inv(poses["knife"]) @ poses[f"fr3_{side}finger"] @ [0, 0, 0.045, 1] for side in ("left", "right")
        ]
        np.testing.assert_allclose(pads, [[-0.105, -0.009, 0.035, 1], [-0.105, 0.009, 0.035, 1]], atol=5e-4)

    summary_of(first / "task.yaml", out=again)
    assert (again / "wrench.csv").read_text() == (first / "wrench.csv").read_text()


def test_the_robot_cuts_a_scanned_banana_in_two(data, tmp_path):
    food = [f"scene.bodies.tofu.shape.mesh={data}/meshes/ycb_banana.obj", "scene.bodies.tofu.material.preset=banana"]
    summary = summary_of("cut_tofu", *food, out=tmp_path)
    assert summary["success"]
    assert summary["pieces"] == pytest.approx([171.5e-6 * 980 / 2] * 2, rel=0.15)
    assert sum(summary["pieces"]) == pytest.approx(171.5e-6 * 980, rel=0.03)


def test_the_zero_policy_cuts_nothing(tmp_path):
    summary = summary_of("cut_tofu", "duration=0.6", "--policy", "zero", out=tmp_path)
    assert not summary["success"] and len(summary["pieces"]) == 1


def test_results_are_never_overwritten_unasked(tmp_path):
    assert in_process("run", *QUICK, cwd=tmp_path).returncode == 0
    (out,) = (tmp_path / "runs").iterdir()
    refused = stc_mpm("run", *QUICK, "duration=0.1", "--out", out)
    assert refused.returncode == 2 and "--overwrite" in refused.stderr
    assert json.loads((out / "summary.json").read_text())["sim_seconds"] == 0.21
    assert summary_of(*QUICK, "duration=0.1", "--overwrite", out=out)["sim_seconds"] == 0.1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "cut_tofo"], "cut_tofo"),
        (["run", "knife_test", "scene.cell_sise=0.01"], "cell_sise"),
        (["run", "knife_test", "scene.cell_size=1e-5"], "particles"),
        (["run", "knife_test", "--policy", "best.pt"], "policy"),
        (["run", "knife_test", "--device", "abacus"], "abacus"),
        (["view", "absent"], "absent"),
        (["bench", "blok"], "blok"),
        (["validate", "atkin"], "atkin"),
        (["calibrate", "knife_test", "absent.csv", "--fit", "toughness"], "absent.csv"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, named, tmp_path):
    result = in_process(*arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert named in result.stderr and "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_diverged_run_exits_1_and_writes_no_results(tmp_path):
    press = "{shape: {box: [1, 1, 0.2]}, path: [{time: 0, position: [0, 0, 0.14]}, {time: 0.2, position: [0, 0, 0]}]}"
    result = stc_mpm("run", *QUICK, f"scene.tools.press={press}", "--out", tmp_path)
    assert result.returncode == 1
    assert "diverged" in result.stderr and "Traceback" not in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["recording", "task.yaml", "wrench.partial.csv"]
    recording = Recording(tmp_path)
    assert len(recording.times) > 2 and recording.frame(-1).position[:, 2].max() < 0.035
    assert "nan" not in (tmp_path / "wrench.partial.csv").read_text()


def test_dice_potato(tmp_path):
    summary = summary_of("dice_potato", "--seed", 1, out=tmp_path)
    assert summary["success"] and not summary["warnings"] and summary["inertia_ratio"] < 0.1
    assert summary["pieces"] == pytest.approx([1101 * 0.015**2 * 0.03] * 9, rel=0.15)


def test_a_run_says_when_mass_scaling_matters(tmp_path):
    result = in_process("run", *QUICK, "scene.mass_scale=1000", "--out", tmp_path)
    assert result.returncode == 0 and "lower scene.mass_scale" in result.stderr


def test_validate_prints_a_table_and_writes_its_plots(tmp_path):
    result = in_process("validate", "momentum", "--out", tmp_path)
    assert result.returncode == 0 and result.stdout.count("| momentum") == 10
    assert sorted(path.name for path in tmp_path.iterdir()) == ["momentum.png", "results.md"]


def test_calibrate_takes_a_runs_own_wrenches_and_writes_a_task_that_runs(tmp_path):
    rig = ["scene.cell_size=0.01", "duration=0.4"]
    summary_of("knife_test", *rig, "scene.bodies.sample.material.toughness=70", out=tmp_path / "truth")
    result = in_process(
        "calibrate", "knife_test", "truth/wrench.csv", *rig, "--fit", "toughness", "--out", "fit", cwd=tmp_path
    )
    assert result.returncode == 0 and "warning: scene" not in result.stderr
    fitted = json.loads((tmp_path / "fit/fit.json").read_text())["values"]
    assert fitted == pytest.approx({"scene.bodies.sample.material.toughness": 70}, rel=0.02)
    assert (tmp_path / "fit/fit.png").exists()
    summary_of(tmp_path / "fit/task.yaml", out=tmp_path / "again")
    truth, again = (
        np.loadtxt(tmp_path / f"{n}/wrench.csv", delimiter=",", skiprows=1, usecols=7) for n in ("truth", "again")
    )
    np.testing.assert_allclose(again, truth, atol=0.15)


def test_bench_reports_the_block():
    figures = json.loads(in_process("bench", "block", "--json", "--threads", 1).stdout)
    assert figures["particles"] == 64_000 and figures["particle_steps_per_second"] > 0


INTERRUPTED_IN_A_FINALISER = """
import signal, time
from stc_mpm_sim.cli.main import app, main

class Array:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

@app.command()
def work():
    Array()
    for _ in range(1000):
        time.sleep(0.01)

main()
"""


def test_ctrl_c_inside_a_finaliser_still_stops_a_command():
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED_IN_A_FINALISER, "work"], capture_output=True, text=True)
    assert ended.returncode == 130 and "Traceback" not in ended.stderr
