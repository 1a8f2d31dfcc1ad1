import numpy as np
import pytest
from scenes import WEIGHTLESS, block, knife, make_scene, mean_wrench, path, run, wrenches
from scipy.spatial.transform import Rotation

from stc_mpm_sim.api import InputError, Scene, load_task
from stc_mpm_sim.core.catalog import DATA

BAR, SLAB = (DATA / "tasks" / "rigs" / f"{name}.yaml" for name in ("bar", "slab"))
DAMAGE = "scene.bodies.sample.material.damage"


def brittle(**damage):
    return dict(preset="peanut_brittle", damage=dict(model="phase_field", **damage))


def test_rest_adds_no_damage_and_solves_nothing():
    scene = make_scene(bodies=dict(slab=block(material=brittle())))
    run(scene, 0.3)
    assert not scene.damage.any() and scene.records()["phase_field_solves"][0] == 0


@pytest.mark.parametrize(("stretch", "damaged"), [(0.9, False), (1.02, True)])
def test_hydrostatic_compression_adds_no_damage_but_expansion_does(stretch, damaged):
    scene = make_scene(rigid_step=1e-6, bodies=dict(cube=block(material=brittle())), **WEIGHTLESS)
    scene.state.displacement_gradient.assign(np.broadcast_to((stretch - 1) * np.eye(3), (*scene.masses.shape, 3, 3)))
    scene.step(3)
    assert scene.damage.any() == damaged


def test_rigid_rotation_adds_no_damage():
    scene = make_scene(bodies=dict(cube=block(position=[0, 0, 0], material=brittle())), **WEIGHTLESS)
    spin, start = np.array([0, 0, 10.0]), scene.positions[0]
    scene.state.velocity.assign(np.cross(spin, start)[None])
    scene.state.affine.assign(np.broadcast_to(np.cross(np.eye(3), spin), (*scene.masses.shape, 3, 3)))
    run(scene, 0.2)
    assert Rotation.align_vectors(scene.positions[0], start)[0].magnitude() == pytest.approx(2, rel=0.02)
    assert not scene.damage.any()


@pytest.mark.parametrize("crushing", [None, 4e4])
def test_compression_fails_at_the_compressive_strength(crushing):
    """In Amor's split alone, at the stress whose distortion holds σF²/2E."""
    plate = dict(shape=dict(box=[0.1, 0.1, 0.01]), friction=0, path=path((0, (0, 0, 0.045)), (1, (0, 0, 0.04))))
    cube = block(material=brittle(compressive_strength=crushing))
    scene = make_scene(bodies=dict(cube=cube), tools=dict(plate=plate), table=dict(friction=0), gravity=[0, 0, 0])
    while not scene.damage.any():
        stress = mean_wrench(scene, "plate", 0.004)[2] / 0.04**2
    assert stress == pytest.approx(crushing or 1.5e4 / np.sqrt(2 * 1.25 / 3), rel=0.12)


def test_damage_never_falls_and_outlasts_a_snapshot_but_not_a_reset():
    scene = Scene(load_task(BAR, ["scene.cell_size=0.008"]).scene, device="cpu")
    while not scene.damage.any():
        scene.step()
    saved, history = scene.snapshot(), []
    for _ in range(30):
        scene.step()
        history.append(scene.damage)
    assert (np.diff(history, axis=0) >= 0).all() and history[-1].sum() > history[0].sum()
    scene.reset()
    scene.step(20)
    assert not scene.damage.any() and np.isnan(scene.first_damage_time[0])
    scene.restore(saved)
    scene.step(30)
    np.testing.assert_array_equal(scene.damage, history[-1])


def test_a_world_cracks_the_same_alone_as_in_a_batch():
    configs = [
        load_task(BAR, ["scene.cell_size=0.008", f"scene.bodies.sample.material.strength={strength}"]).scene
        for strength in (8e3, 1.2e4, 1e6)
    ]
    batch, alone = Scene(configs[0], worlds=configs, device="cpu"), Scene(configs[1], device="cpu")
    for scene in (batch, alone):
        run(scene, 0.15)
    np.testing.assert_array_equal(batch.damage[1], alone.damage[0])
    assert batch.first_damage_time[0] < batch.first_damage_time[1] and not batch.damage[2].any()


def test_viscosity_delays_damage():
    scenes = [Scene(load_task(BAR, ["scene.cell_size=0.008", f"{DAMAGE}.viscosity={eta}"]).scene) for eta in (0, 20)]
    for scene in scenes:
        run(scene, 0.09)
    assert scenes[0].damage.max() > 2 * scenes[1].damage.max() > 0


def test_every_solver_gives_the_same_cut():
    keys = ["scene.cell_size=0.002", "scene.bodies.sample.shape.box=[0.062,0.002,0.04]"]
    damages = []
    for solver in ("multigrid", "two_level", "jacobi"):
        scene = Scene(load_task(SLAB, [*keys, f"{DAMAGE}.solver={solver}"]).scene)
        run(scene, 0.16)
        damages.append(scene.damage[0])
    assert damages[0].max() > 0.9
    np.testing.assert_allclose(damages[1:], [damages[0]] * 2, atol=0.02)


def test_the_patch_follows_the_edge_and_freezes_what_it_has_not_reached():
    scene = Scene(load_task(SLAB).scene)
    x, _, z = scene.positions[0].T
    run(scene, 0.1)
    assert not scene.damage[0, z < 0.015].any()
    run(scene, 0.4)
    assert scene.damage[0, z < 0.015].max() > 0.5 and not scene.damage[0, np.abs(x) > 0.016].any()


def test_a_notch_opens_freely_where_whole_material_holds():
    def pull(notch):
        grips = {
            name: dict(
                shape=dict(box=[1, 0.02, 0.02]),
                position=[0, 0.02 * side, 0.03],
                path=path((0, (0, 0, 0)), (0.1, (0, 0.001 * side, 0))),
            )
            for name, side in (("left", -1), ("right", 1))
        }
        body = block([0.02, 0.04, 0.06], notch=notch, grips=grips)
        scene = make_scene(cell_size=0.005, bodies=dict(tofu=body), **WEIGHTLESS)
        run(scene, 0.1)
        return mean_wrench(scene, "left", 0.2)[1], len(scene.piece_masses())

    whole, notched, parted = pull(None), pull(dict(position=[0, 0, -0.01])), pull(dict(position=[0, 0, -0.1]))
    assert 0 < notched[0] < 0.2 * whole[0] and abs(parted[0]) < 0.002 * whole[0]
    assert [whole[1], notched[1], parted[1]] == [1, 1, 2]


def cut_with(edge):
    blade = knife((0, (0, 0, 0.041)), (0.4, (0, 0, 0)), thickness=1e-4, friction=0) | dict(edge=dict(model=edge))
    scene = make_scene(bodies=dict(tofu=block(fixed_below=0.0)), tools=dict(knife=blade))
    force = wrenches(scene, "knife", 0.44)[10:30, 2].mean()
    return force, scene.piece_masses()


def test_a_sweep_parts_material_for_nothing_and_a_kill_erases_it():
    force, pieces = cut_with("sweep")
    assert force < 0.05 * 20 * 0.04 and pieces == pytest.approx([0.032, 0.032])
    _, pieces = cut_with("kill")
    assert pieces == pytest.approx([0.024, 0.024])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (f"{DAMAGE}.length=0.001", "two cells"),
        (f"{DAMAGE}.solver=lu", "multigrid"),
        (f"{DAMAGE}.patch=0", "patch"),
        ("scene.bodies.sample.regions.tab.material.damage={model: phase_field, length: 0.02}", "one phase field"),
    ],
)
def test_bad_settings_are_named(override, message):
    with pytest.raises(InputError, match=message):
        load_task(BAR, ["scene.bodies.sample.regions.tab.skin=0.001", override])


def test_a_tool_that_stands_by_does_not_keep_a_bar_from_breaking():
    parked = "scene.tools.k={shape: {blade: {length: 0.02}}, position: [0,0,0.2], orientation: [0,0,1.5708]}"
    alone, watched = (Scene(load_task(BAR, keys).scene) for keys in ([], [parked]))
    for scene in (alone, watched):
        run(scene, 0.14)
    assert len(watched.piece_masses()) == 2
    assert watched.first_damage_time == alone.first_damage_time


@pytest.mark.parametrize("shape", [dict(box=[0.04] * 3), dict(sphere=0.02)], ids=["cube", "ball"])
@pytest.mark.parametrize("speed", [1, 3])
def test_a_body_that_is_smashed_goes_on_with_its_mass_and_no_dust_for_pieces(shape, speed):
    body = dict(shape=shape, position=[0, 0, 0.022], velocity=[0, 0, -speed], material=brittle())
    scene = make_scene(cell_size=0.005, bodies=dict(sweet=body))
    run(scene, 0.02)
    failed = scene.damage[0] >= 0.9
    assert failed.mean() > 0.2 and len(scene.piece_masses()) <= max(1, len(set(scene.pieces[0, ~failed])))
    run(scene, 0.04)
    assert scene.piece_masses().sum() == pytest.approx(scene.masses.sum())


def test_a_stretched_variant_keeps_the_length_of_its_cracks():
    configs = [
        load_task(BAR, ["scene.cell_size=0.002", f"scene.bodies.sample.shape.box=[{length}, 0.004, 0.004]"]).scene
        for length in (0.096, 0.12)
    ]
    for config in configs:
        config.bodies["sample"].grips = {}
    scene = Scene(configs[0], worlds=configs)
    x, strains = scene.positions[..., 0], scene.state.displacement_gradient.numpy()
    strains[:, np.abs(x[0]) < 0.002] = np.eye(3) * 0.1
    scene.state.displacement_gradient.assign(strains)
    scene.step()
    for along, damage in zip(x, scene.damage, strict=True):
        tail = (along > 0.012) & (along < 0.024)
        assert -1 / np.polyfit(along[tail], np.log(damage[tail]), 1)[0] == pytest.approx(0.004, rel=0.05)


@pytest.mark.parametrize(
    ("task", "override", "message"),
    [
        ("knife_test", f"{DAMAGE}.critical_strain=0.1", "no model"),
        ("knife_test", "scene.tools.knife.edge.flat=true", "ignored"),
        ("knife_test", "scene.bodies.sample.notch={position: [0, 1, 0]}", "misses"),
        ("knife_test", "scene={plane_strain: true, bodies: {sample: {velocity: [0, 1, 0]}}}", "no y"),
        ("shovel_sand", "scene.bodies.sand.material.damage.model=phase_field", "cohesion"),
        ("shovel_sand", "scene.bodies.sand.regions.core.shape.sphere=0.01", "regions must be"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(task, override, message):
    with pytest.raises(InputError, match=message):
        Scene(load_task(task, [override]).scene)


def test_a_snapshot_of_another_kind_of_material_is_refused():
    keys = ["scene.cell_size=0.008", "scene.bodies.sample.material.preset=wax"]
    with pytest.raises(InputError, match="of_material differs"):
        Scene(load_task(BAR, keys).scene).restore(Scene(load_task(BAR, keys[:1]).scene).snapshot())
