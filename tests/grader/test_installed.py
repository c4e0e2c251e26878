"""Both commands, from an installed copy with no checkout beside it."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from advgrade.paths import CHECKOUT
from advlab.lessons import lesson_names
from support.environments import environment_without_the_course
from support.submissions import NAME, WRONG_FGSM, read_csv, solved, write_class

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_start_check_release_and_grade(tmp_path, way):
    own = environment_without_the_course(tmp_path)
    # The libraries' own commands, such as nbgrader's alembic, are not in the new environment.
    search = os.pathsep.join([os.environ["PATH"], sysconfig.get_path("scripts")])
    variables = os.environ | {"XDG_CONFIG_HOME": str(tmp_path / "config"), "PATH": search}

    def run(name, *arguments):
        command = [tmp_path / "env/bin" / name, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    source = f"git+{CHECKOUT.as_uri()}"
    if way == "wheel":
        build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, CHECKOUT]
        subprocess.run(build, check=True)
        (source,) = tmp_path.glob("*.whl")
    assert run("python", "-m", "pip", "install", "--no-deps", source).returncode == 0

    assert run("advlab", "start", "mine", "--no-lab").stdout.count("copied") == len(lesson_names())
    peek = (
        f"def error_rate(z, y):\n    open({str(own / 'advgrade/_masters/02_numpy_attacks.py')!r})"
    )
    students = {"a": solved(), "b": solved(fgsm=WRONG_FGSM), "c": solved(error_rate=peek)}
    write_class(tmp_path / "in", students)
    assert "lowers the loss" in run("advlab", "check", f"in/b/{NAME}").stdout

    assert run("advgrade", "release", "release").returncode == 0
    assert (tmp_path / "release/exercises" / NAME).exists()
    assert (tmp_path / "release/data/fashion_mnist.npz").exists()

    assert run("advgrade", "gradescope", "--lesson", "02", "--out", "a.zip").returncode == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for name in (".python-version", "constraints.txt"):
            assert archive.read(name) == (CHECKOUT / name).read_bytes()

    graded = run("advgrade", "grade", "in", "--out", "out")
    assert graded.returncode == 0, graded.stdout + graded.stderr
    rows = {(row["student"], row["exercise"]): row for row in read_csv(tmp_path / "out/scores.csv")}
    assert (rows["a", "fgsm"]["status"], rows["b", "fgsm"]["status"]) == ("passed", "failed")
    assert "PermissionError" in rows["c", "error_rate"]["message"]
