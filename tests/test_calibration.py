import numpy as np
import pytest

from stc_mpm_sim.core.errors import InputError
from stc_mpm_sim.studies.calibration.curve_files import Curve
from stc_mpm_sim.studies.calibration.fitting import calibrate
from stc_mpm_sim.studies.calibration.onset import onset_time, tare
from stc_mpm_sim.studies.validation.study import KNIFE, RAZOR, SAMPLE, Study

TIME = np.arange(40) * 0.025
FORCE = np.round(12.5 * np.clip(TIME - 0.3, 0, 0.2) / 0.2, 4)


@pytest.mark.parametrize("seed", range(5))
def test_the_onset_survives_noise_an_offset_a_spike_and_a_flipped_sign(seed):
    force = 3 - FORCE + np.random.default_rng(seed).normal(0, 0.2, len(TIME))
    force[4] -= 30
    assert onset_time(*tare(Curve(TIME, force))) == pytest.approx(0.32, abs=0.012)


def fit(truth, keys, base):
    run = Study().run(base | truth)
    return calibrate(Study().load(base), Curve(run.time, run.force()[:, 2]), keys, threads=2)


SHORT = {"duration": 0.4}


def test_a_specimens_width_is_recovered():
    found = fit({f"{SAMPLE}.shape.box": [0.037, 0.08, 0.04]}, ["box[0]"], SHORT)
    assert found.values == pytest.approx({f"{SAMPLE}.shape.box.0": 0.037}, rel=0.05)
    assert not found.cautions


@pytest.mark.parametrize("every", [1, 20])
def test_the_sensors_rate_does_not_bias_the_fit(every):
    truth = {f"{SAMPLE}.material.toughness": 45, f"{KNIFE}.friction": 0.35}
    run = Study().run(truth | {"control_period": 0.002})
    curve = Curve(
        np.r_[-np.arange(5, 0, -1) * 0.002 * every, run.time[::every]], np.r_[np.zeros(5), run.force()[::every, 2]]
    )
    found = calibrate(Study().load({"control_period": 0.02}), curve, list(truth), threads=2)
    assert found.values == pytest.approx(truth, rel=0.05)


def test_a_razor_cannot_tell_toughness_from_width_and_does_not_feel_density():
    found = fit({f"{SAMPLE}.material.toughness": 30}, ["toughness", "box.0", "density"], SHORT | RAZOR)
    assert found.error < 0.02
    assert any("density barely changes" in caution for caution in found.cautions)
    assert any(f"toughness and {SAMPLE}.shape.box.0 cannot be told apart" in caution for caution in found.cautions)


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("toughnes", "toughnes"),
        ("friction", f"{KNIFE}.friction"),
        ("cell_size", "cannot differ"),
        ("edge.radius", "zero"),
    ],
)
def test_a_key_that_cannot_be_fitted_is_explained(key, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(Study().load({}), Curve(TIME, FORCE), [key])
