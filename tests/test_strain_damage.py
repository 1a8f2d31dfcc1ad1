import numpy as np
import pytest
import warp as wp
from scenes import WEIGHTLESS, block, knife, make_scene, mean_wrench, path, run
from scipy.spatial.transform import Rotation

from stc_mpm_sim.api import InputError, Scene, Task, load_task
from stc_mpm_sim.core.device import KERNEL_OPTIONS
from stc_mpm_sim.fracture.degradation import degrade
from stc_mpm_sim.fracture.strain_damage.evolution import green_strain, largest_eigenvalue, limit_rate
from stc_mpm_sim.recording.episode import run_episode
from stc_mpm_sim.studies.validation.mechanics import particle_momenta

wp.set_module_options(KERNEL_OPTIONS)
DAMAGE = "scene.bodies.tissue.material.damage"


@wp.kernel
def tensile_strains(strains: wp.array[wp.mat33], out: wp.array[float]):
    out[wp.tid()] = largest_eigenvalue(green_strain(strains[wp.tid()]), 0.0)


@pytest.mark.parametrize("pattern", [(0, 1, 2), (0, 0, 1), (0, 1, 1), (0, 0, 0)], ids=str)
def test_the_largest_strain_matches_an_eigensolver_when_stretches_repeat(pattern):
    rng = np.random.default_rng(0)
    stretches = np.sort(rng.uniform(0.6, 1.6, (300, 3)))[:, pattern]
    left, right = (Rotation.random(300, rng=rng).as_matrix() for _ in range(2))
    strains = (left * stretches[:, None] @ right - np.eye(3)).astype(np.float32)
    out = wp.empty(len(strains), dtype=float)
    wp.launch(tensile_strains, len(strains), [wp.array(strains, dtype=wp.mat33), out])
    deformations = strains.astype(float) + np.eye(3)
    exact = np.linalg.eigvalsh((deformations.swapaxes(1, 2) @ deformations - np.eye(3)) / 2)[:, -1]
    np.testing.assert_allclose(out.numpy(), np.maximum(exact, 0), atol=2e-6)


@wp.kernel
def damage_after(steps: int, substep: float, out: wp.array[wp.float64]):
    for _ in range(steps):
        out[0] = limit_rate(out[0], 0.9, 2.5, substep)


@pytest.mark.parametrize("substep", [1e-3, 2e-4, 2e-6])
@pytest.mark.parametrize(("seconds", "expected"), [(0.2, 0.5), (0.5, 0.9)])
def test_damage_follows_its_rate_limit_at_any_step_up_to_its_target(substep, seconds, expected):
    out = wp.zeros(1, dtype=wp.float64)
    wp.launch(damage_after, 1, [round(seconds / substep), substep, out])
    assert out.numpy()[0] == pytest.approx(expected, abs=1e-6)


@wp.kernel
def degraded(stresses: wp.array[wp.mat33]):
    stresses[wp.tid()] = degrade(stresses[wp.tid()], 0.25)


def test_degradation_spares_only_volumetric_compression():
    shear = np.array([[1.0, 2, 0], [2, -1, 0], [0, 0, 0]])
    stresses = wp.array([shear - 8 * np.eye(3), shear + 8 * np.eye(3)], dtype=wp.mat33)
    wp.launch(degraded, 2, [stresses])
    np.testing.assert_allclose(stresses.numpy(), [shear / 4 - 8 * np.eye(3), shear / 4 + 2 * np.eye(3)], atol=1e-6)


def soft(**damage):
    return dict(preset="jelly", toughness=1, damage=dict(model="strain", critical_strain=0.1) | damage)


def stretched_bar(blade_height, stretch, **damage):
    """A bar 40 mm high that is stretched along x and let go, and then a blade that stops at this height."""
    grips = {
        name: dict(
            shape=dict(box=[0.02, 1, 1]),
            position=[0.04 * side, 0, 0],
            path=path((0, (0, 0, 0)), (0.1, (0.03 * side * stretch, 0, 0)), (0.2, (0, 0, 0))),
        )
        for name, side in (("left", -1), ("right", 1))
    }
    blade = knife((0.2, (0, 0, 0.2)), (0.3, (0, 0, blade_height))) | dict(edge=dict(model="holding"))
    bar = block([0.08, 0.03, 0.04], material=soft(zone_radius=0.012, **damage), grips=grips)
    scene = make_scene(bodies=dict(bar=bar), tools=dict(knife=blade), **WEIGHTLESS)
    run(scene, 0.1)
    strain = scene.strains.max()
    run(scene, 0.22)
    return scene, strain


def test_damage_needs_both_a_history_of_strain_and_a_blade_nearby():
    far, strain = stretched_bar(0.1, stretch=0.25)
    assert strain > 0.2 and not far.damage.any() and np.isnan(far.first_damage_time[0])
    near, strain = stretched_bar(0.041, stretch=0.02)
    assert 0 < strain < 0.1 and not near.damage.any()
    both, _ = stretched_bar(0.041, stretch=0.25)
    _, y, z = both.positions[0, both.damage[0] > 0].T
    assert len(y) and np.hypot(y, z - 0.041).max() < 0.014 and 0.28 < both.first_damage_time[0] < 0.31


def test_a_failed_particle_erodes_after_its_delay_and_is_counted():
    scene, _ = stretched_bar(0.041, stretch=0.25, rate_limit=50, erosion_delay=0.04)
    assert scene.damage.max() > 0.75 and scene.active.all()
    run(scene, 0.06)
    assert scene.first_removal_time[0] - scene.first_damage_time[0] == pytest.approx(0.75 / 50 + 0.04, abs=1e-3)
    records, gone = scene.records(), ~scene.active[0]
    assert records["inactive_particles"][0] == gone.sum() > 0
    assert records["damaged_particles"][0] == (scene.damage[0] > 0).sum()
    assert records["removed_mass"][0] == pytest.approx(scene.masses[0, gone].sum())
    assert scene.piece_masses().sum() + records["removed_mass"][0] == pytest.approx(0.096)
    last = scene.positions[0, gone]
    run(scene, 0.01)
    np.testing.assert_array_equal(scene.positions[0, gone], last)


def test_choosing_both_policies_is_an_error():
    with pytest.raises(InputError, match="both policies"):
        load_task("scalpel", [f"{DAMAGE}.policy=retain", f"{DAMAGE}.erosion_delay=0.001"])
    with pytest.raises(InputError, match="holding"):
        load_task("scalpel", [f"{DAMAGE}.policy=retain"])


def test_the_retained_phase_conserves_mass_and_momentum_while_it_fails():
    """A free block flies at a fixed blade, so all that it loses must go to the blade."""
    bar = block(
        [0.03, 0.1, 0.02], position=[0, 0, 0], velocity=[0, 0, 2], material=soft(policy="retain", rate_limit=1e3)
    )
    blade = dict(shape=dict(blade={}), edge=dict(model="holding"), position=[0, 0, 0.012])
    scene = make_scene(cell_size=0.005, bodies=dict(bar=bar), tools=dict(knife=blade), **WEIGHTLESS)
    before = particle_momenta(scene)[0]
    run(scene, 0.03)
    given = scene.tool_impulse("knife")[0, :3]
    assert (scene.damage >= 0.75).sum() > 50 and scene.active.all() and given[2] > 0.02 * before[2]
    assert np.linalg.norm(particle_momenta(scene)[0] + given - before) < 1e-5 * before[2]


def test_after_a_retained_through_cut_the_halves_come_apart():
    grips = {
        name: dict(
            shape=dict(box=[1, 0.02, 1]),
            position=[0, 0.03 * side, 0],
            path=path((0.9, (0, 0, 0)), (1.1, (0, 0.02 * side, 0))),
        )
        for name, side in (("left", -1), ("right", 1))
    }
    blade = knife((0, (0, 0, 0.021)), (0.7, (0, 0, -0.02)), (0.9, (0, 0, 0.06))) | dict(edge=dict(model="holding"))
    bar = block([0.02, 0.06, 0.02], material=soft(policy="retain", rate_limit=100), grips=grips)
    scene = make_scene(cell_size=0.005, bodies=dict(bar=bar), tools=dict(knife=blade), **WEIGHTLESS)
    run(scene, 1.1)
    assert scene.active.all() and scene.damage.max() >= 0.75
    assert scene.piece_masses()[:2] == pytest.approx([0.012, 0.012], rel=0.1)
    # Were it whole, it would pull with some 10 N.
    assert np.linalg.norm(mean_wrench(scene, "left", 0.2)[:3]) < 0.01


def test_work_on_an_elastic_body_is_all_accounted_for():
    plate = dict(shape=dict(box=[0.1, 0.1, 0.01]), path=path((0, (0, 0, 0.046)), (0.4, (0.004, 0, 0.04))), friction=0.1)
    scene = make_scene(bodies=dict(tofu=block(fixed_below=0.0)), tools=dict(plate=plate))
    work = sum(-mean_wrench(scene, "plate", 0.01)[:3] @ [0.01, 0, -0.015] * 0.01 for _ in range(40))
    records = {name: value[0] for name, value in scene.records().items()}
    assert records["tool_work"] == pytest.approx(work, rel=1e-3)
    assert records["stored_energy"] > 0.6 * work and records["contact_loss"] > 0.05 * work
    assert abs(records["unexplained_energy"]) < 0.02 * work


def test_nominal_fracture_energy_is_toughness_over_length_per_damaged_volume():
    scene, _ = stretched_bar(0.041, stretch=0.25, rate_limit=5, length=0.004)
    records, volumes = scene.records(), scene.masses[0] / 1000
    assert records["nominal_fracture_energy"][0] == pytest.approx(volumes @ scene.damage[0] * 1 / 0.004, rel=1e-4)
    assert 0 < records["constitutive_loss"][0] < records["tool_work"][0]


def test_u50_is_the_median_travel_of_its_cohort():
    config = load_task(
        "scalpel", ["scene.cell_size=0.0004", "scene.bodies.tissue.cohort.shape.box=[1, 0.0008, 0.0004]"]
    )
    scene = Scene(config.scene)
    start = scene.positions[0]
    run(scene, 0.6)
    cohort = (np.abs(start[:, 1]) < 0.0004) & (start[:, 2] > 0.0038)
    assert not scene.active[0, cohort].all()
    travel = np.linalg.norm(scene.positions[0] - start, axis=1)
    assert scene.records()["u50_tissue"][0] == pytest.approx(np.median(travel[cohort]))


@pytest.mark.parametrize(("edge", "policy"), [("cohesive", "erode"), ("holding", "erode"), ("holding", "retain")])
def test_a_robot_cuts_with_strain_damage(edge, policy):
    damage = f"{{model: strain, critical_strain: 0.02, rate_limit: 100, policy: {policy}}}"
    keys = [f"scene.bodies.tofu.material={{toughness: 0.5, damage: {damage}}}", f"scene.tools.knife.edge.model={edge}"]
    square_on = ["events.placement.params={shift: 0.01, yaw: 0.1}", "events.toughness=null"]
    task = Task(load_task("cut_tofu", [*keys, *square_on, "duration=2"]))
    records = run_episode(task).records
    pieces = task.scene.piece_masses()
    assert task.scene.faults == [None] and task.scene.damage.max() >= 0.75 and records["constitutive_loss"][-1] > 0
    assert pieces[1] > 0.05 and pieces.sum() + records["removed_mass"][-1] == pytest.approx(0.192)
    assert (records["removed_mass"][-1] > 0) == (policy == "erode")


def test_a_phase_field_in_the_same_body_lets_no_strain_damage_start_without_a_blade():
    weak = dict(damage=dict(model="strain", critical_strain=0.001, rate_limit=1e3), toughness=1e-3)
    core = dict(shape=dict(sphere=0.01), material=dict(damage=dict(model="phase_field")))
    scene = make_scene(bodies=dict(a=block(material=weak, regions=dict(core=core), velocity=[0, 0, -0.5])))
    run(scene, 0.01)
    assert (scene.state.history.numpy() > 0.001).any() and not scene.damage.any()
