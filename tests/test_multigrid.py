"""The phase field's patch solver, against SciPy and closed forms."""

import numpy as np
import pytest
import warp as wp
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from stc_mpm_sim.core.device import capture
from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.fracture.phase_field.patch_solver import METHODS, PatchSolver, Voxels

CELL = (1.9e-3, 2e-3, 2.2e-3)
LENGTH, TOUGHNESS = 7e-3, 20.0
CORE = 1e6 * TOUGHNESS / LENGTH  # H in a crack's core


def intact(shape):
    values = dict(damage=0, history=0, fill=1, toughness=TOUGHNESS)
    return {name: np.full(shape, value, np.float32) for name, value in values.items()}


def irregular(shape, seed=0):
    """Holes, part-filled voxels, stones, mild driving, a crack's core and some old damage."""
    rng, world = np.random.default_rng(seed), intact(shape)
    blobs = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    world["fill"][:] = rng.uniform(0.05, 1.1, shape) * (blobs >= np.quantile(blobs, 0.15))
    world["toughness"][blobs > np.quantile(blobs, 0.9)] *= 1e8
    world["toughness"][world["fill"] == 0] = 0
    world["history"][:] = rng.uniform(0, 5, shape) * (rng.random(shape) < 0.1) * TOUGHNESS / LENGTH
    world["history"][shape[0] // 2, :, shape[2] // 2 :] = CORE
    world["damage"][:] = rng.uniform(0, 0.3, shape) * (rng.random(shape) < 0.2) * (world["toughness"] == TOUGHNESS)
    return world


def build(*worlds, **options):
    voxels = Voxels()
    for name in worlds[0]:
        setattr(voxels, name, wp.array(np.stack([world[name] for world in worlds]), dtype=float))
    solver = PatchSolver(voxels, **dict(shape=worlds[0]["fill"].shape, cell_size=CELL, length=LENGTH) | options)
    solver.due.fill_(True)
    return voxels, solver


def solved(world, **options):
    voxels, solver = build(world, **options)
    solver.solve()
    return voxels.damage.numpy()[0], solver


def system(world, damping=0.0):
    """The matrix, as a sum of DᵀKD over the axes, and the right-hand side. An empty voxel's row says d = 0."""
    damage, history, fill, toughness = (world[name].astype(float).ravel() for name in intact(1))
    shape = world["fill"].shape
    matrix = sparse.diags_array(fill * (damping + toughness / LENGTH + 2 * history) + (fill == 0))
    resistivity = np.divide(1, fill * toughness * LENGTH, out=np.full(fill.size, np.inf), where=fill > 0)
    for axis, spacing in enumerate(CELL):
        factors = [np.diff(np.eye(size), axis=0) if a == axis else np.eye(size) for a, size in enumerate(shape)]
        difference = sparse.kron(sparse.kron(factors[0], factors[1], "csr"), factors[2], "csr")
        matrix += difference.T @ sparse.diags_array(2 / (abs(difference) @ resistivity) / spacing**2) @ difference
    return matrix.tocsc(), fill * (damping * damage + 2 * history)


def expected(world, damping=0.0):
    return np.maximum(world["damage"], spsolve(*system(world, damping)).reshape(world["fill"].shape))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "shape", [(15, 20, 6), (13, 11, 9), (45, 1, 38), (21, 2, 33), (1, 37, 1), (3, 2, 1), (1, 1, 1)]
)
def test_agrees_with_scipy(shape, method):
    world = irregular(shape)
    damage, solver = solved(world, method=method)
    np.testing.assert_allclose(damage, expected(world), atol=2e-4)
    assert solver.residual.numpy()[0] <= 1e-5
    assert method != "multigrid" or solver.iterations.numpy()[0] <= 8


def test_damping_agrees_with_scipy():
    world, damping = irregular((12, 7, 10)), 30 * TOUGHNESS / LENGTH
    np.testing.assert_allclose(solved(world, damping=damping)[0], expected(world, damping), atol=1e-4)


def test_the_reported_residual_is_the_true_one():
    world = intact((16, 9, 12))
    world["history"][8, :, 6:] = 3 * TOUGHNESS / LENGTH
    damage, solver = solved(world, method="jacobi")
    matrix, load = system(world)
    true = np.linalg.norm(load - matrix @ damage.ravel()) / np.linalg.norm(load)
    assert solver.residual.numpy()[0] == pytest.approx(true, rel=0.1)


@pytest.mark.parametrize("axis", range(3))
def test_a_plane_crack_decays_exponentially(axis):
    length = 8 * CELL[axis]
    world = intact(np.roll((161, 3, 2), axis))
    np.moveaxis(world["history"], axis, 0)[80] = CORE
    profile = np.moveaxis(solved(world, length=length)[0], axis, 0)[:, 1, 1]
    np.testing.assert_allclose(profile, np.exp(-np.abs(np.arange(161) - 80) / 8), atol=5e-4)


@pytest.mark.parametrize("cells_per_length", [2, 4, 8])
def test_eight_iterations_suffice_on_any_grid(cells_per_length):
    cells = 10 * cells_per_length
    world = intact((cells,) * 3)
    world["history"][cells // 2, cells // 4 : -cells // 4, cells // 2 :] = CORE
    _, solver = solved(world, length=cells_per_length * CELL[1])
    assert 0 < solver.iterations.numpy()[0] <= 8


def test_a_huge_driving_force_hides_no_error_elsewhere():
    world = intact((60, 1, 40))
    world["history"][5, 0, 5] = CORE
    world["history"][45:50, 0, 25:30] = 0.5 * TOUGHNESS / LENGTH
    np.testing.assert_allclose(solved(world)[0], expected(world), atol=2e-5)


def test_damage_does_not_cross_a_gap():
    world = intact((21, 4, 9))
    world["history"][9], world["fill"][10] = CORE, 0
    damage, _ = solved(world)
    assert damage[9].min() > 0.999
    assert damage[10:].max() < 1e-4


@pytest.mark.parametrize(("corner", "clamped"), [((3, 1, 4), (3, 1, 4)), ((-5, 99, 8), (0, 3, 5))])
def test_a_patch_is_solved_alone_and_kept_in_the_grid(corner, clamped):
    world, shape = irregular((16, 9, 12)), (10, 6, 7)
    voxels, solver = build(world, shape=shape)
    solver.corner.fill_(wp.vec3i(*corner))
    solver.solve()
    patch = tuple(slice(low, low + size) for low, size in zip(clamped, shape, strict=True))
    damage = voxels.damage.numpy()[0].copy()
    np.testing.assert_allclose(damage[patch], expected({name: world[name][patch] for name in world}), atol=2e-4)
    damage[patch] = world["damage"][patch]
    np.testing.assert_array_equal(damage, world["damage"])
    assert tuple(solver.corner.numpy()[0]) == clamped


def test_a_patch_larger_than_the_grid_is_clipped():
    world = irregular((9, 2, 7))
    np.testing.assert_allclose(solved(world, shape=(30, 30, 30))[0], expected(world), atol=2e-4)


def test_worlds_are_independent():
    shape = (14, 5, 11)
    easy, broken = intact(shape), irregular(shape, 1)
    easy["history"][:] = TOUGHNESS / LENGTH
    broken["history"][:] = np.nan
    worlds = [irregular(shape, 2), broken, easy, irregular(shape, 3), intact(shape)]
    voxels, solver = build(*worlds)
    solver.due.assign([True, True, True, False, True])
    solver.solve()
    damage, iterations = voxels.damage.numpy(), solver.iterations.numpy()
    for index in (0, 2):
        alone, its_solver = solved(worlds[index])
        np.testing.assert_allclose(damage[index], alone, rtol=1e-6 * wp.get_device().is_cuda)
        assert iterations[index] == its_solver.iterations.numpy()[0]
    assert iterations[0] != iterations[2]
    for index in (1, 3, 4):
        np.testing.assert_array_equal(damage[index], worlds[index]["damage"])
        assert iterations[index] == 0
    assert np.isnan(solver.residual.numpy()[1])


def test_a_graph_follows_its_inputs_and_forgets_its_last_solve():
    world = irregular((12, 6, 10))
    voxels, solver = build(world)
    graph = capture(solver.solve)
    solver.due.fill_(False)
    wp.capture_launch(graph)
    np.testing.assert_array_equal(voxels.damage.numpy()[0], world["damage"])
    solver.due.fill_(True)
    for history in (np.full_like(world["history"], np.nan), world["history"]):
        voxels.history.assign(history[None])
        wp.capture_launch(graph)
    np.testing.assert_allclose(voxels.damage.numpy()[0], expected(world), atol=2e-4)


def test_a_solved_field_is_a_warm_start():
    world = intact((20, 6, 15))
    world["history"][10, :, 7:] = CORE
    _, solver = solved(world)
    cold = solver.iterations.numpy()[0]
    solver.solve()
    assert solver.iterations.numpy()[0] <= 1 < cold


@pytest.mark.parametrize(
    "options",
    [dict(method="direct"), dict(length=0), dict(damping=-1), dict(shape=(4, 0, 4)), dict(cell_size=(1, 0, 1))],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError):
        build(intact((4, 4, 4)), **options)
