"""requirements.lock agrees with pyproject.toml. Where it does not, run scripts/lock."""

import os
import re
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LINES = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]


def declared():
    """All but torch, whose right build depends on the machine."""
    texts = [*PROJECT["dependencies"], *(text for extra in PROJECT["optional-dependencies"].values() for text in extra)]
    return [requirement for requirement in map(Requirement, texts) if requirement.name != "torch"]


def pins(environment=None):
    """Each package's version, for an environment of markers, or for this one."""
    every = [Requirement(line.partition("#")[0]) for line in LINES]
    chosen = [pin for pin in every if not pin.marker or pin.marker.evaluate(environment)]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in chosen}
    assert len(versions) == len(chosen)
    return versions


@pytest.mark.parametrize("machine", ["aarch64", "x86_64"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_each_requirement_is_locked_within_its_bounds(python, machine):
    versions = pins({"python_version": python, "python_full_version": f"{python}.0", "platform_machine": machine})
    for requirement in declared():
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_the_lock_has_nothing_that_the_project_has_dropped():
    direct = {line.partition("==")[0] for line in LINES if "(pyproject.toml)" in line}
    assert direct == {canonicalize_name(requirement.name) for requirement in declared()}


def test_the_lock_holds_exact_versions_alone_and_leaves_torch_free():
    assert [line for line in LINES if "/" in line or not re.match(r"[a-z0-9-]+==[\w.]+ ", line)] == []
    assert [line for line in LINES if line.startswith(("torch", "triton", "nvidia-", "cuda-"))] == []


@pytest.mark.skipif(not os.environ.get("CI"), reason="only CI must have installed exactly the lock")
def test_ci_runs_the_locked_versions():
    """By name, since setuptools puts its own copies of some packages at the end of the path."""
    assert {name: metadata.version(name) for name in pins()} == pins()
