"""Each success test passes for the honest deed, and fails for the ways to fake it."""

from dataclasses import asdict

import numpy as np
import pytest
from scenes import block, knife, path, run

from stc_mpm_sim.api import InputError, Task, load_task
from stc_mpm_sim.terms.cutting import cut_in_two, diced
from stc_mpm_sim.terms.heaping import heap_mass, heaped
from stc_mpm_sim.terms.paper import Covered
from stc_mpm_sim.terms.pieces import dice_count, distortion
from stc_mpm_sim.terms.scooping import bowl_mass, scooped

ACROSS, HEIGHT, CHOP = np.pi / 2, 0.02, 0.16  # rad, m and s
THIRDS = (-0.0075, 0.0075)


def make_task(food, **tools):
    return Task(load_task({"scene": dict(cell_size=0.01, bodies=dict(food=food), tools=tools)}))


def chopped(size, cuts, *, start=0.0, material=None, food=None, **tools):
    """The context after a thin blade has made each cut of (metres from the middle, yaw), or (…, its lowest z)."""
    waypoints = []
    for index, (offset, yaw, *lowest) in enumerate(cuts):
        place = [-offset * np.sin(yaw), offset * np.cos(yaw)]
        for share, z in ((0, 0.04), (0.6, sum(lowest)), (0.9, 0.04)):
            waypoints.append((start + (index + share) * CHOP, [*place, z], [0, 0, yaw]))
    food = block((*size, HEIGHT), material=material or dict(preset="tofu", toughness=5), **food or {})
    task = make_task(food, knife=knife(*waypoints, length=0.1, thickness=0.0004, friction=0), **tools)
    run(task.scene, start + len(cuts) * CHOP)
    return task.context


def verdicts(context):
    return bool(cut_in_two(context, body="food", crumbs=0.02)[0]), bool(Covered(context, body="food")()[0])


def pieces(context):
    return len(context.scene.piece_masses())


@pytest.mark.parametrize(
    ("cuts", "count", "success"),
    [
        ([(0, 0)], 2, True),
        ([(0.015, 0)], 2, False),
        ([(0, ACROSS)], 2, False),
        ([(0, 0.8)], 2, False),
        ([(0, 0, 0.01)], 1, False),
        ([(0.028, 0.8)], 2, False),
        ([(0, 0), (-0.007, ACROSS), (0.007, ACROSS)], 6, False),
        ([(0.04, 0)], 1, False),
    ],
    ids=["honest", "wrong place", "wrong way", "askew", "half way down", "a chip", "chopped up", "a miss"],
)
def test_only_a_cut_through_the_middle_halves_a_block(cuts, count, success):
    context = chopped((0.04, 0.06), cuts)
    assert pieces(context) == count and verdicts(context) == (success, success)


@pytest.mark.parametrize(("cut", "success"), [((0, 0), True), ((0.015, 1.2), False)], ids=["honest", "a chip"])
def test_a_chip_is_not_half_of_a_narrow_block(cut, success):
    context = chopped((0.04, 0.01), [cut], food=dict(fixed_below=0))
    assert pieces(context) == 2 and cut_in_two(context, body="food")[0] == success


def test_a_block_that_was_squashed_first_is_not_cut_cleanly():
    stroke = path((0, [0, 0, 0.031]), (0.15, [0, 0, 0.021]), (0.2, [0, 0, 0.04]), (0.25, [0, 0.2, 0.04]))
    press = dict(shape=dict(box=[0.1, 0.1, 0.02]), friction=0, path=stroke)
    context = chopped((0.03, 0.04), [(0, 0)], start=0.25, material=dict(preset="wax", toughness=5), press=press)
    assert np.ptp(context.scene.positions[0, :, 2]) < 0.7 * 0.015 and verdicts(context) == (False, False)
    assert cut_in_two(context, body="food", most_distortion=1)[0]  # so it was the shape that failed


def test_brittle_that_is_shattered_is_not_cut():
    press = dict(shape=dict(box=[0.1, 0.1, 0.02]), path=path((0, [0, 0, 0.051]), (0.06, [0, 0, 0.035])))
    material = load_task("cut_peanut_brittle").scene.bodies["brittle"].material
    task = make_task(block((0.02, 0.06, 0.04), material=asdict(material)), press=press)
    run(task.scene, 0.08)
    assert task.scene.damage.mean() > 0.5 and verdicts(task.context) == (False, False)


def test_pushing_the_food_away_neither_cuts_nor_distorts_it():
    sweep = knife((0, [0, -0.025, 0.001]), (0.3, [0.0, 0.05, 0.001], [0, 0, 0.5]))
    task = make_task(block((0.03, 0.04, HEIGHT)), knife=sweep)
    run(task.scene, 0.4)
    assert task.scene.body_centroid("food")[0, 1] > 0.05 and verdicts(task.context) == (False, False)
    assert distortion(task.context, body="food")[0] < 0.02


def test_a_block_that_came_in_two_was_not_cut():
    context = chopped((0.04, 0.06), [(0.04, 0)], food=dict(notch=dict(position=[0, 0, -HEIGHT])))
    assert pieces(context) == 2 and verdicts(context) == (False, False)


@pytest.mark.parametrize(
    ("size", "cuts", "count", "dice"),
    [
        ((0.045, 0.045), [(y, yaw) for yaw in (0, ACROSS) for y in THIRDS], 9, 9),
        ((0.045, 0.03), [(0, 0), *((y, ACROSS) for y in THIRDS)], 6, 6),
        ((0.045, 0.045), [(y, 0) for y in np.arange(-0.0175, 0.018, 0.005)], 9, 0),
        ((0.02, 0.08), [(y, 0) for y in (-0.02, 0, 0.02)], 4, 0),
        ((0.04, 0.04), [(0, 0.75), (0, -0.82)], 4, 0),
    ],
    ids=["nine dice", "six dice", "nine slices", "a bar's slices", "four wedges"],
)
def test_only_cuts_both_ways_dice_a_block(size, cuts, count, dice):
    context = chopped(size, cuts, food=dict(fixed_below=0))
    masses = context.scene.piece_masses()
    assert len(masses) == count and masses.min() > 0.7 * masses.mean()  # which is all that their sizes can tell
    assert dice_count(context, body="food", pieces=count)[0] == dice
    assert diced(context, body="food", pieces=count)[0] == (dice == count)
    with pytest.raises(InputError, match="whole number"):
        dice_count(context, body="food", pieces=2.5)


def settle(task, seconds):
    for _ in range(round(seconds / task.config.control_period)):
        task.step(np.zeros((1, 0)))
    return task.context


@pytest.mark.parametrize("cheat", [None, "the whole block", "in flight"])
def test_a_scoop_is_a_lump_that_the_bowl_carries(cheat):
    """The bowl rises from under a lump, or with a slab across its rim, or drops away from the lump."""
    ending = [(0.26, [0, 0, 0.11]), (0.28, [0, 0, 0.1])] if cheat == "in flight" else []
    spoon = dict(shape=dict(spoon=dict(radius=0.03)), path=path((0, [0, 0, 0.04]), (0.2, [0, 0, 0.11]), *ending))
    size, z = ((0.12, 0.12, 0.01), 0.037) if cheat == "the whole block" else ((0.02,) * 3, 0.025)
    task = make_task(block(size, position=[0, 0, z], material=dict(preset="wax")), spoon=spoon)
    context = settle(task, 0.28 if ending else 0.4)
    assert task.scene.positions[0, :, 2].min() > z + size[2] / 2 + 0.01
    assert bowl_mass(context, body="food", tool="spoon")[0] > 0.005
    assert scooped(context, body="food", tool="spoon", mass=0.005)[0] == (cheat is None)


def test_sand_that_is_held_up_on_a_tool_is_no_heap():
    tray = dict(shape=dict(box=[0.1, 0.1, 0.01]), friction=0.6, path=path((0, [0, 0, 0.005]), (0.3, [0, 0, 0.04])))
    task = make_task(block((0.04, 0.04, 0.01), position=[0, 0, 0.015], material=dict(preset="sand")), tray=tray)
    context, goal = settle(task, 0.5), dict(body="food", ahead=0, radius=0.07)
    assert heap_mass(context, **goal)[0] > 0.02 and np.abs(task.scene.velocities).mean() < 0.005
    assert not heaped(context, **goal, mass=0.005)[0]
