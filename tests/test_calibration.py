import numpy as np
import pytest

from stc_mpm_sim.errors import InputError
from stc_mpm_sim.studies.calibration.curve_files import Curve, read_curve
from stc_mpm_sim.studies.calibration.fitting import calibrate
from stc_mpm_sim.studies.calibration.onset import onset_time, tare
from stc_mpm_sim.studies.validation.study import KNIFE, RAZOR, SAMPLE, Study

TIME = np.arange(40) * 0.025
FORCE = np.round(12.5 * np.clip(TIME - 0.3, 0, 0.2) / 0.2, 4)


def table(header, row="{t:g},{f:g}", end="\n"):
    rows = [row.format(t=t, f=f, ms=1000 * t, kn=f / 1000, epoch=t + 1.7e9) for t, f in zip(TIME, FORCE, strict=True)]
    return end.join([header, *rows, ""])


FORMS = {
    "plain": table("time_s,force_N"),
    "no header": table(""),
    "Windows": "\ufeff" + table("Time (s),Force (N)", end="\r\n") + ",\r\n",
    "European": table("Zeit [s];Kraft [N]", "{t:g};{f:g}").replace(".", ","),
    "quoted decimal commas": table('"time","force"', '"{t:g}","{f:g}"').replace(".", ","),
    "titles and a row of units": table("Cut 3 at time 12:00\n\nTime\tLoad\n(ms)\t(kN)", "{ms:g}\t{kn:g}"),
    "spaces": table("# t  force", "{t:g}   {f:g}"),
    "ROS": table("%time,header.stamp,wrench.force.x,wrench.force.z", "{epoch:.4f},3,1,{f:g}"),
    "PlotJuggler": table("__time,/ft/wrench/force/x,/ft/wrench/force/z,/ft/wrench/torque/z", "{t:g},1,{f:g},2"),
    "run together": table("timeMs,forceKN", "{ms:g},{kn:g}"),
    "force first": table("force_N,time_ms", "{f:g},{ms:g}"),
    "six axes": table("timestamp,Fx,Fy,Fz,Tx,Ty,Tz", "{epoch:.4f},1,2,{f:g},0,0,0"),
    "columns of text": table("operator,time,food,force,note", "Zoë,{t:g},tofu,{f:g},first try"),
    "a title with numbers": table("Cut,3,Speed,50\ntime,force", "{t:g},{f:g}"),
    "units in their own cells": table("time,unit,force,unit", "{ms:g},ms,{kn:g},kN"),
    "savetxt's header": table("# time_ms force_kN", "{ms:g},{kn:g}"),
    "a header with other separators": table("time (ms), force (N)", "{ms:g}\t{f:g}"),
    "a title and no header": table("Force over time"),
    "spaces and decimal commas": table("time force", "{t:.3f} {f:.4f}").replace(".", ","),
    "spaces before units": table("Time (ms) Force (kN) Travel (mm)", "{ms:g} {kn:g} 7"),
    "spaces before bare units": table("Time in ms  Force N  Travel mm ", "{ms:g} {f:g} 7 "),
    "spaces and a row of units": table("Time Force\nms kN", "{ms:g} {kn:g}"),
    "a unit under the force alone": table("Time,Force\n,kN", "{t:g},{kn:g}"),
    "a unit under the time alone": table("Time,Force\nms,", "{ms:g},{f:g}"),
    "quantities in a title": table("Load cell 5 kN\nInterval,10,ms\nTime,Force"),
    "another column's unit": table("time,force,grip (kN)", "{t:g},{f:g},1"),
    "a counter": table("sample,t (s),F (N)", "7,{t:g},{f:g}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_curves_as_people_save_them(form, tmp_path):
    (tmp_path / "curve.csv").write_bytes(FORMS[form].encode())
    curve = read_curve(tmp_path / "curve.csv")
    np.testing.assert_allclose([curve.time, curve.force], [TIME, FORCE], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "10 rows"),
        (table("time,left,right", "{t:g},{f:g},1"), "--column"),
        (table("depth_mm,force"), "time"),
        (table("time,force (volts)"), "unit"),
        (table("time,force_mV"), "unit"),
        (table("Zeit in Millisekunden,Kraft"), "unit"),
        (table("time,load_pounds"), "unit"),
        (table("the time is in ms"), "which column is in ms"),
        (table("Force unit,g\nTime,Force"), "which column is in g"),
        (table("Time in ms\nTime,Force"), "which column is in ms"),
        (table("Time,Force\nUnits: N and ms"), "which column is in ms"),
        (table("Time,Force\nUnits: s and kN,"), "which column is in kn"),
        (table("Time Normal Force Knife Travel", "{t:g} {f:g} 7"), "do not match the columns"),
        (table("", "12:00:{t:06.3f},7,ok,{f:g}"), "named time"),
        (table("time,position"), "--column"),
        (table("time,force").replace("0.5,12.5", "0.5,n/a"), "line 22"),
        (table("time,force").replace("\n0,0", "\nn/a,0"), "line 2"),
        (table("time,force").replace("0.5,12.5", "0.1,12.5"), "line 22"),
        (table("time;force", "{t:g};{f:g}").replace("0.5;", "0,5;"), "both . and ,"),
        (table("time,force", "{t:.3f},{f:.2f}").replace(".", ","), "semicolons"),
        (table("time;force (g)", "{t:g};998").replace("0.5;998", "0.5;1.005"), "line 22.*thousands"),
        (table("time,force", "{t:g} s,{f:g} N"), "units go in the header"),
        ("\0".join(table("time,force")), "UTF-8"),
    ],
    ids=lambda value: "" if len(value) > 40 else None,
)
def test_an_unclear_curve_is_explained(text, cause, tmp_path):
    (tmp_path / "curve.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_curve(tmp_path / "curve.csv")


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
