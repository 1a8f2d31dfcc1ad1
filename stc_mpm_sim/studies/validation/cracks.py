"""The phase field in the whole solver: strength, a notched plate, and cuts."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from stc_mpm_sim.materials.config import PRESETS
from stc_mpm_sim.recording.sections import take_section
from stc_mpm_sim.studies.validation.damage_solver import PATCH_ERROR
from stc_mpm_sim.studies.validation.forces import WIDTH, depth, steady_force
from stc_mpm_sim.studies.validation.study import (
    KNIFE,
    RAZOR,
    SAMPLE,
    Check,
    NoDataError,
    Study,
    at_most,
    equal,
    near,
    over,
    under,
)
from stc_mpm_sim.viz.fields import draw_section

DAMAGE = f"{SAMPLE}.material.damage"
MIEHE_PEAK = 0.701  # kN per mm of thickness, from PhaseFieldX
CUT_ITERATIONS = 8  # of a solve in the MG-CD-MPM paper's cut of tofu


def tension(study: Study) -> Iterator[Check]:
    """A bar fails at its strength on any grid, into two pieces that come apart."""
    strength = PRESETS["peanut_brittle"]["strength"]
    axes = study.plot("time (s)", "stress (kPa)")
    axes.axhline(strength / 1000, color="0.3", ls=":", label="strength")
    for cell in (0.008, 0.004, 0.002)[: 3 if study.full else 2]:
        run = study.run({"scene.cell_size": cell}, "bar")
        stress = run.force("left")[:, 0] / 0.016**2
        axes.plot(run.time, stress / 1000, label=f"{1000 * cell:g} mm grid")
        yield near(f"peak stress on a {1000 * cell:g} mm grid (Pa)", stress.max(), strength, 0.05)
        yield equal("  pieces", len(run.scene.piece_masses()), 2)
        yield under("  mean stress once parted, over the peak", abs(stress[-25:].mean()) / stress.max(), 0.01)


def notched_plate(study: Study) -> Iterator[Check]:
    """Single-edge-notched tension, against a finite-element reference."""
    run = study.run({}, "notched_plate")
    curve, picture = study.figure.subplots(1, 2)
    load = run.force("bottom")[:, 2] / run.scene.config.cell_size / 1e6
    travel = run.position("top")[:, 2] - run.position("bottom")[:, 2] - 0.00102
    curve.plot(1e6 * travel, load, label="ours, with the grips' give")
    curve.set(xlabel="displacement (µm)", ylabel="load (kN per mm)")
    with suppress(NoDataError):
        reference = np.loadtxt(study.data("phase_field/miehe_solution.csv"))
        curve.plot(1000 * reference[:, 0], reference[:, 1], "k:", label="PhaseFieldX")
    draw_section(picture, take_section(run.scene, azimuth=-np.pi / 2, thickness=1), "damage", run.scene.config.spacing)
    yield near("peak load (kN per mm)", load.max(), MIEHE_PEAK, 0.06)
    yield equal("pieces", len(run.scene.piece_masses()), 2)


def charged_once(study: Study) -> Iterator[Check]:
    """With the cohesive edge and the phase field both on, an ideal blade needs toughness × width."""
    axes = study.plot("depth (mm)", "force (N)")
    for preset in ("tofu", "peanut_brittle"):
        keys = {f"{SAMPLE}.material.preset": preset, f"{DAMAGE}.model": "phase_field"}
        run = study.run(RAZOR | keys | {f"{KNIFE}.shape.blade.thickness": 2e-5})
        axes.plot(depth(run), run.force()[:, 2], label=preset)
        yield near(f"{preset} (N)", steady_force(run)[2], PRESETS[preset]["toughness"] * WIDTH, 0.01)


def slab_cut(study: Study) -> Iterator[Check]:
    """The paper's 2D comparison: the whole grid by Jacobi-PCG, and a patch by multigrid."""
    runs = {
        "whole grid, Jacobi-PCG": study.run(
            {f"{DAMAGE}.patch": None, f"{DAMAGE}.solver": "jacobi"}, "slab", records=True
        ),
        "patch, multigrid": study.run({}, "slab", records=True),
    }
    study.figure.set_size_inches(12, 7)
    panels = study.figure.subplot_mosaic("ab;ff", height_ratios=[2, 1])
    for key, (name, run) in zip("ab", runs.items(), strict=True):
        section = take_section(run.scene, azimuth=-np.pi / 2, thickness=1)
        draw_section(panels[key], section, "damage", run.scene.config.spacing)
        panels[key].set_title(f"{name}: up to {run.episode.records['most_iterations'][-1]:.0f} iterations")
        panels["f"].plot(run.time, run.force()[:, 2] / run.scene.config.cell_size, label=name)
    panels["f"].set(xlabel="time (s)", ylabel="force (N per m of edge)")
    whole, patch = runs.values()
    yield over("the most damage", patch.scene.damage.max(), 0.9)
    yield near("mean force with the patch (N)", patch.force()[:, 2].mean(), whole.force()[:, 2].mean(), 0.01)
    difference = np.linalg.norm(patch.scene.damage - whole.scene.damage) / np.linalg.norm(whole.scene.damage)
    yield under("difference of the final damage (%)", 100 * difference, PATCH_ERROR)
    yield at_most("most iterations: multigrid", patch.episode.records["most_iterations"][-1], CUT_ITERATIONS)


def brittle_cut(study: Study) -> Iterator[Check]:
    """The multigrid solve over a robot's whole cut."""
    episode = study.run({}, "cut_peanut_brittle", records=True).episode
    study.plot("time (s)", "solves so far").plot(episode.times, episode.records["phase_field_solves"])
    yield over("solves", episode.records["phase_field_solves"][-1], 0)
    yield at_most("most iterations", episode.records["most_iterations"][-1], CUT_ITERATIONS)
    yield under("worst relative residual", episode.records["worst_residual"][-1], 1e-5)
