"""What a class gets, and that it installs as on Colab."""

import json
import os
import shutil
import subprocess
import tomllib
import zipfile

import pytest

from advgrade import legacy_release, paths
from advgrade.errors import Refused
from advgrade.manifest import compute_digest
from advgrade.masters import model_answers
from advgrade.release import release
from advlab import paths as learner_paths
from advlab.lessons import lesson_names
from support.environments import environment_without_the_course

# Runs a notebook's first two code cells and a check in one process, so with no restart.
LEARNER = """
import importlib.util, json, sys
import numpy
from IPython.core.interactiveshell import InteractiveShell
assert importlib.util.find_spec("advlab") is None
cells = ["".join(c["source"]) for c in json.load(open(sys.argv[1]))["cells"] if c["cell_type"] == "code"]
for cell in [*cells[:2], sys.argv[2], "check(fgsm)"]:
    InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
print("advgrade" * bool(importlib.util.find_spec("advgrade")), sys.modules["advlab"].__file__)
"""


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "SETTINGS", tmp_path / "settings.json")


def run_as_on_colab(notebook, folder):
    own = environment_without_the_course(folder)
    command = [folder / "env/bin/python", "-c", LEARNER, notebook, model_answers("03")["fgsm"]]
    environment = os.environ | {"IPYTHONDIR": str(folder / "ipython")}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return result.stdout + result.stderr, {path.name.partition("-")[0] for path in own.iterdir()}


def test_release_holds_no_master_solution_or_hidden_probe(tmp_path):
    archive = zipfile.ZipFile(release(tmp_path / "release", None))
    names = [name for name in archive.namelist() if not name.endswith("/")]
    on_disk = [p for p in (tmp_path / "release").rglob("*") if p.is_file() and p.suffix != ".zip"]
    assert len(on_disk) == len(names)
    assert sum(name.endswith(".ipynb") for name in names) == len(lesson_names())
    assert not [
        name for name in names if any(w in name for w in ("advgrade", "solution", "hidden"))
    ]
    everything = b"".join(map(archive.read, names))
    for secret in (b"BEGIN SOLUTION", b"BEGIN HIDDEN", b"hidden_points", b"import advgrade"):
        assert secret not in everything
    assert b"Permission is hereby granted" in archive.read("advlab-course/LICENSE")


def test_source_is_set_once_and_is_never_a_bare_name(tmp_path):
    with pytest.raises(Refused, match="stranger"):
        release(tmp_path / "a", "advlab")
    release(tmp_path / "a", "https://example.org/course")
    release(tmp_path / "a", None)
    notebook = json.loads((tmp_path / "a/exercises/01_linear_fgsm.ipynb").read_bytes())
    assert "SOURCE = 'git+https://example.org/course'" in "".join(notebook["cells"][0]["source"])


def test_release_leaves_other_folders_alone(tmp_path):
    (tmp_path / "mine" / "data").mkdir(parents=True)
    with pytest.raises(Refused, match="other files"):
        release(tmp_path / "mine", None)


def list_zip_names(path):
    return {name.removeprefix("advlab-course/") for name in zipfile.ZipFile(path).namelist()}


def test_second_release_keeps_the_instructors_files(tmp_path, capsys):
    directory = tmp_path / "release"
    expected_names = list_zip_names(release(directory, None))
    edited = "exercises/01_linear_fgsm.ipynb"
    own_files = ["exercises/10_bonus.ipynb", "data/notes.txt", "course/advlab/extra.py", edited]
    for name in own_files:
        (directory / name).write_text("mine")
    archive = release(directory, "https://example.org/course")
    assert {(directory / name).read_text() for name in own_files} == {"mine"}
    assert "example.org" in (directory / "exercises/02_numpy_attacks.ipynb").read_text()
    assert f"{edited} was not updated" in capsys.readouterr().err
    assert list_zip_names(archive) == expected_names
    assert zipfile.ZipFile(archive).read(f"advlab-course/{edited}") == b"mine"
    project = tomllib.loads((paths.CHECKOUT / "pyproject.toml").read_text())["project"]
    version = project["requires-python"].removeprefix(">=")
    assert f"Python {version} or newer" in (directory / "README.md").read_text()


def test_release_has_every_tracked_file_and_no_stray_one(tmp_path, monkeypatch):
    command = ["git", "ls-files", "course/advlab", "data"]
    tracked = subprocess.check_output(command, cwd=paths.CHECKOUT, text=True).split()
    for constant in ("PACKAGE", "DATA"):
        copy = shutil.copytree(getattr(learner_paths, constant), tmp_path / constant)
        for name in ("stray.csv", "stray.py.orig", ".ipynb_checkpoints/stray.py"):
            (copy / name).parent.mkdir(exist_ok=True)
            (copy / name).write_text("private")
        monkeypatch.setattr(learner_paths, constant, copy)
    names = list_zip_names(release(tmp_path / "release", None))
    assert names >= set(tracked)
    assert not [name for name in names if "stray" in name]


def test_release_without_a_manifest_is_updated_from_its_zip(tmp_path):
    directory = tmp_path / "release"
    names = ["pyproject.toml", "README.md", "course/advlab/removed.py", "course/advlab/cli.py"]
    (directory / "course/advlab").mkdir(parents=True)
    with zipfile.ZipFile(directory / "advlab.zip", "w") as archive:
        for name in names:
            (directory / name).write_text("# Written by `advgrade release`.")
            archive.write(directory / name, f"advlab-course/{name}")
    (directory / "README.md").write_text("mine")
    assert "course/advlab/paths.py" in list_zip_names(release(directory, None))
    assert (directory / "README.md").read_text() == "mine"
    assert "import" in (directory / "course/advlab/cli.py").read_text()
    assert not (directory / "course/advlab/removed.py").exists()


def test_release_without_a_manifest_or_zip_is_updated_from_known_digests(tmp_path, monkeypatch):
    directory, notebook = tmp_path / "release", "exercises/01_linear_fgsm.ipynb"
    (directory / "exercises").mkdir(parents=True)
    (directory / "pyproject.toml").write_text("# Written by `advgrade release`.")
    (directory / notebook).write_text("SOURCE = 'git+https://example.org/course'")
    (tmp_path / "digests").write_text(f"{compute_digest(b"SOURCE = ''")} {notebook}")
    monkeypatch.setattr(legacy_release, "_DIGESTS", tmp_path / "digests")
    release(directory, None)
    assert json.loads((directory / notebook).read_bytes())["cells"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["git", "release zip", "repository zip", "nothing"])
def test_first_cell_installs_the_course(tmp_path, way):
    published, colab = tmp_path / "published", tmp_path / "colab"
    colab.mkdir()
    archive = release(published, published.as_uri() if way == "git" else None)
    if way == "git":
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Release"]):
            subprocess.run(["git", *command], cwd=published, check=True)
    elif way == "release zip":
        archive.rename(colab / "advlab (1).zip")
    elif way == "repository zip":
        command = ["git", "archive", "--prefix=advlab-main/", "-o", colab / "main.zip", "HEAD"]
        subprocess.run(command, cwd=paths.CHECKOUT, check=True)
    said, installed = run_as_on_colab(published / "exercises/03_imagenet_attacks.ipynb", colab)
    if way == "nothing":
        assert "Upload its zip" in said
        return
    assert "`fgsm`: passed" in said
    assert str(colab / "env") in said
    assert installed == {"libraries.pth", "advlab", *["advgrade"] * (way == "repository zip")}
