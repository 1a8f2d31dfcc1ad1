"""The package works away from its checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

pytest.importorskip("setuptools", minversion="70.1", reason="an older setuptools builds no wheel by itself")
ROOT = Path(__file__).parents[1]
SOURCES = ("stc_mpm_sim", "stc_mpm_ros", "tasks", "robots", "launch")


def build(kind, source, out):
    code = f"from setuptools import build_meta; build_meta.build_{kind}({str(out)!r})"
    subprocess.run([sys.executable, "-c", code], cwd=source, check=True, capture_output=True)
    (built,) = out.iterdir()
    return built


def test_a_wheel_that_is_built_from_the_sdist_cuts_tofu_from_any_folder(tmp_path):
    source, site, work = (tmp_path / name for name in ("source", "site", "my work"))
    for name in SOURCES:  # a copy, since building writes beside the sources
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(path, source)
    with tarfile.open(build("sdist", source, tmp_path / "sdist")) as sdist:
        sdist.extractall(tmp_path / "unpacked", filter="data")
    shutil.rmtree(source)
    with zipfile.ZipFile(build("wheel", next((tmp_path / "unpacked").iterdir()), tmp_path / "wheel")) as wheel:
        wheel.extractall(site)

    shipped = [path for name in ("tasks", "robots") for path in (ROOT / name).rglob("*") if path.is_file()]
    wanted = [site / "stc_mpm_sim/data" / path.relative_to(ROOT) for path in shipped]
    wanted += [site / path.relative_to(ROOT) for path in (ROOT / "stc_mpm_sim").rglob("*.py")]
    assert [path for path in wanted if not path.is_file()] == []

    # -S reads no .pth file, so the dependencies are found and an editable install of the checkout is not.
    libraries = [str(site), *(sysconfig.get_path(name) for name in ("purelib", "platlib"))]
    command = "from importlib.metadata import distribution; distribution('stc-mpm').entry_points['stc-mpm'].load()()"
    work.mkdir()
    result = subprocess.run(
        [sys.executable, "-S", "-c", command, "run", "cut_tofu", "--threads", "1", "--out", "results"],
        cwd=work,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(libraries)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads((work / "results/summary.json").read_text())["success"]
