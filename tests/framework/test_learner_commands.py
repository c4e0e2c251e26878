import subprocess
import sys

from support.submissions import ESSAY, NAME, WRONG_FGSM, as_bytes, cell, solved


def advlab(*arguments, cwd):
    command = [sys.executable, "-m", "advlab", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_start_never_overwrites_work(tmp_path):
    assert "copied" in advlab("start", "mine", "--no-lab", cwd=tmp_path).stdout
    (tmp_path / "mine" / NAME).write_text("my work")
    (tmp_path / "mine" / "01_linear_fgsm.ipynb").unlink()
    advlab("start", "mine", "--no-lab", cwd=tmp_path)
    assert (tmp_path / "mine" / NAME).read_text() == "my work"
    assert (tmp_path / "mine" / "01_linear_fgsm.ipynb").exists()


def test_check_names_mistakes_and_shows_progress(tmp_path):
    crashes = "def error_rate(z, y):\n    import os; os._exit(3)"
    (tmp_path / "a.ipynb").write_bytes(as_bytes(solved(fgsm=WRONG_FGSM, error_rate=crashes)))
    (tmp_path / "b.ipynb").write_bytes(as_bytes(solved("01")))
    (tmp_path / "c.ipynb").write_bytes(b"")
    result = advlab("check", ".", cwd=tmp_path)
    assert result.returncode == 1
    for said in (
        "lowers the loss",
        "exit code 3",
        "c.ipynb: The file is empty",
        "6 of 9",
        "13 of 13",
    ):
        assert said in result.stdout
    assert advlab("check", "b.ipynb", cwd=tmp_path).returncode == 0


def test_check_skips_scratch_notebooks_and_imports_helper_files(tmp_path):
    files = {
        NAME: solved(error_rate="from helpers import error_rate"),
        "helpers.py": "def error_rate(z, y):\n    return (y * z <= 0).mean()",
        "Untitled.ipynb": {"cells": [cell("1 + 1")]},
        "Untitled1.ipynb": b"",
        "experiments.ipynb": {"cells": [cell('begin("02")')]},
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(as_bytes(content))
    result = advlab("check", ".", cwd=tmp_path)
    assert (result.returncode, result.stdout.count("Skipped.")) == (0, 3), result.stdout
    assert advlab("check", "Untitled.ipynb", cwd=tmp_path).returncode == 1


def test_check_names_a_blank_written_answer(tmp_path):
    (tmp_path / NAME).write_bytes(as_bytes(solved(**{ESSAY: ""})))
    result = advlab("check", NAME, cwd=tmp_path)
    assert result.returncode == 0
    assert f"9 of 9; blank written answer: {ESSAY}" in result.stdout
