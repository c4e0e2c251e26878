"""One Python version and one set of pins, for make, CI, environment.yml and Gradescope."""

import importlib.metadata
import os
import re
import shlex
import subprocess
import tomllib
import zipfile

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from advgrade.gradescope.package import write_package
from advgrade.paths import CHECKOUT
from support.environments import read_pins

PYTHON_VERSION = (CHECKOUT / ".python-version").read_text().strip()
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
COLAB_VERSIONS = {
    "torch": "2.11",
    "torchvision": "0.26",
    "numpy": "2.1",
    "ipython": "7.34",
    "ipywidgets": "7.7",
}
GPU_LIBRARY_PREFIXES = ("cuda-", "nvidia-", "triton")  # torch pins these


def list_direct_requirements():
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    return [Requirement(text) for group in groups for text in group]


def list_pip_installs(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [shlex.split(line) for line in lines if "pip install" in line]


def test_every_direct_and_indirect_dependency_has_a_pin_that_satisfies_it():
    pins, visited = read_pins(), set()
    pending = [(requirement, "") for requirement in list_direct_requirements()]
    while pending:
        requirement, extra = pending.pop()
        name = canonicalize_name(requirement.name)
        if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
            continue
        if name.startswith(GPU_LIBRARY_PREFIXES):
            continue
        assert name in pins
        assert requirement.specifier.contains(pins[name], prereleases=True), requirement
        assert importlib.metadata.version(name).partition("+")[0] == pins[name], name
        for own_extra in {"", *requirement.extras}:
            if (name, own_extra) not in visited:
                visited.add((name, own_extra))
                texts = importlib.metadata.requires(name) or ()
                pending += [(Requirement(text), own_extra) for text in texts]


def test_colab_meets_the_lower_bounds():
    assert SpecifierSet(PROJECT["requires-python"]).contains("3.13")
    specifiers = {r.name: r.specifier for r in map(Requirement, PROJECT["dependencies"])}
    for name, version in COLAB_VERSIONS.items():
        assert specifiers[name].contains(version), name


def test_make_uses_the_pins():
    command = ["make", "--dry-run", "--always-make", "setup"]
    environment = {"PATH": os.environ["PATH"]}  # without a calling make's variables
    script = subprocess.check_output(command, cwd=CHECKOUT, env=environment, text=True)
    assert f"python{PYTHON_VERSION} -m venv" in script
    installs = list_pip_installs(script)
    assert installs
    for arguments in installs:
        assert arguments[arguments.index("--constraint") + 1] == "constraints.txt"
        if "--no-deps" in arguments:
            assert set(arguments[arguments.index("--no-deps") + 1 :]) <= read_pins().keys()


def test_ci_installs_python_packages_through_make_only():
    script = (CHECKOUT / ".ci/run").read_text()
    assert "make test" in script.splitlines()
    assert not re.search(r"\bpip\b|python", script, re.IGNORECASE)


def test_environment_yml_uses_the_pins():
    *conda, pip = yaml.safe_load((CHECKOUT / "environment.yml").read_text())["dependencies"]
    assert conda == [f"python={PYTHON_VERSION}", "cxx-compiler", "pip"]
    assert "--constraint constraints.txt" in pip["pip"]
    assert {line for line in pip["pip"] if not line.startswith("--")} <= read_pins().keys()


@pytest.mark.parametrize(("lesson", "uses_torch"), [("02", False), ("03", True)])
def test_gradescope_uses_the_pins(tmp_path, lesson, uses_torch):
    write_package(lesson, tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for name in (".python-version", "constraints.txt"):
            assert archive.read(name) == (CHECKOUT / name).read_bytes()
        script = archive.read("setup.sh").decode()
        names = set(map(canonicalize_name, archive.read("requirements.txt").decode().split()))
    assert "python=$(cat .python-version)" in script
    (arguments,) = list_pip_installs(script)
    assert arguments[arguments.index("--constraint") + 1] == "constraints.txt"
    assert {"numpy", "pyseccomp"} <= names <= read_pins().keys()
    assert ("torch" in names) == uses_torch
