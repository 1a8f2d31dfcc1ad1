import ast
from pathlib import Path

import pytest

from stc_mpm_sim.core.errors import SimulationError
from stc_mpm_sim.studies import validation
from stc_mpm_sim.studies.validation.study import SAMPLE, at_most, equal, known_miss, near, over, run_case, under, within

MANUAL = Path(__file__).parents[1] / "docs/validation.md"


@pytest.mark.parametrize("name", validation.CASES)
def test_case(name, tmp_path):
    report = run_case(validation.CASES[name], tmp_path / "plot.png")
    if report.skipped:
        pytest.skip(report.skipped)
    assert report.checks and not report.misses, "\n".join(report.rows(name))
    assert list(tmp_path.glob("plot*.png"))
    if any(check.is_known_miss for check in report.checks):
        assert f"`{name}`" in MANUAL.read_text().split("## Known misses")[1].split("\n## ")[0]


def test_no_row_is_unjudged_even_in_the_cases_that_are_too_long_to_run():
    """Only study.py makes or alters a row, and each of its ways to make one can fail."""
    for file in set(Path(validation.__file__).parent.glob("*.py")) - {Path(validation.study.__file__)}:
        calls = {ast.unparse(node.func) for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call)}
        assert not calls & {"Check", "_check", "replace", "dataclasses.replace"}, file
    # The arguments after the result, a result that passes, and one that does not.
    judges = {
        near: ((2, 0.1), 2.15, 2.25),
        within: ((2, 0.1), 1.95, 1.85),
        equal: ((2,), 2, 3),
        under: ((2,), 1, 2),
        at_most: ((2,), 2, 3),
        over: ((2,), 3, 2),
    }
    makers = {
        function
        for name, function in vars(validation.study).items()
        if getattr(function, "__annotations__", {}).get("return") is validation.study.Check and name[0] != "_"
    }
    assert makers == {*judges, known_miss}
    for judge, (arguments, good, bad) in judges.items():
        verdicts = [judge("row", result, *arguments).verdict for result in (good, bad, float("nan"))]
        assert verdicts == ["ok", "MISS", "MISS"]


@pytest.mark.parametrize(
    ("result", "code", "verdict", "last_line"),
    [
        (2.6, 0, "known miss: +30.0% (bound +40%)", "ok: 1; known misses: 1 (short)"),
        (2.9, 1, "MISS: +45.0% (bound +40%)", "ok: 1; missed: 1 (short)"),
        (1.4, 1, "MISS: -30.0% (bound +40%)", "ok: 1; missed: 1 (short)"),
        (float("nan"), 1, "MISS", "ok: 1; missed: 1 (short)"),
        (2.1, 0, "ok, though listed as a known miss", "ok: 2; listed as known misses, but now ok: 1 (short)"),
    ],
)
def test_a_known_miss_is_sized_counted_and_bounded(result, code, verdict, last_line, stc_mpm, monkeypatch, tmp_path):
    checks = [equal("pieces", 2, 2), known_miss(near("force", result, 2, 0.1), 0.4)]
    monkeypatch.setitem(validation.CASES, "short", lambda study: iter(checks))
    status, output = stc_mpm("validate", "short", "--out", tmp_path)
    assert status == code and output.strip().endswith(last_line)
    assert verdict in output and verdict in (tmp_path / "results.md").read_text()


def test_a_miss_and_a_run_that_diverges_are_printed_and_exit_1(stc_mpm, monkeypatch, tmp_path):
    def heavy(study):
        run = study.run({f"{SAMPLE}.material.density": 1200, "duration": 0.01})
        yield near("mass of water", run.scene.masses.sum(), 0.0768, 0.1)
        raise SimulationError("it diverged")

    monkeypatch.setitem(validation.CASES, "heavy", heavy)
    monkeypatch.setitem(validation.CASES, "unfed", lambda study: study.data("absent.csv"))
    status, output = stc_mpm("validate", "heavy", "unfed", "--out", tmp_path)
    assert status == 1 and output.count("MISS") == 2 and "it diverged" in output
    assert output.strip().endswith("ok: 0; missed: 2 (heavy); cases skipped: 1 (unfed)")
