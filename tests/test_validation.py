import sys

import pytest

from stc_mpm_sim.cli.main import main
from stc_mpm_sim.studies import validation
from stc_mpm_sim.studies.validation.study import SAMPLE, near, run_case


@pytest.mark.parametrize("name", validation.CASES)
def test_case(name, tmp_path):
    checks = run_case(validation.CASES[name], tmp_path / "plot.png")
    if checks[0].verdict == "skipped":
        pytest.skip(checks[0].name)
    assert not [check for check in checks if check.missed]
    assert list(tmp_path.glob("plot*.png"))


def test_a_miss_is_printed_and_exits_1(monkeypatch, tmp_path, capsys):
    def heavy(study):
        run = study.run({f"{SAMPLE}.material.density": 1200, "duration": 0.01})
        yield near("mass of water", run.scene.masses.sum(), 0.0768, 0.1)

    monkeypatch.setitem(validation.CASES, "heavy", heavy)
    monkeypatch.setattr(sys, "argv", ["stc-mpm", "validate", "heavy", "--out", str(tmp_path)])
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == 1
    assert "MISS" in capsys.readouterr().out
