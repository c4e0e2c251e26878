"""`grade` and `gradescope` replace only what they wrote."""

import pytest
from typer.testing import CliRunner

from advgrade.cli import app
from advgrade.errors import Refused
from support.archives import build_zip
from support.marking import LESSON
from support.submissions import NAME, Graded, write_class


def test_grade_keeps_the_users_files(tmp_path):
    names = ("notes.txt", f"feedback/a/{LESSON}.html", f"release/{LESSON}/{NAME}")
    files = {f"out/{name}": f"own {name}" for name in (*names, "totals.csv")}
    write_class(tmp_path, files | {f"in/a/{NAME}": b""})
    with pytest.raises(Refused, match=r"totals\.csv"):
        Graded(tmp_path / "in", tmp_path / "out")
    (tmp_path / "out/totals.csv").rename(tmp_path / "out/own.csv")
    assert list(Graded(tmp_path / "in", tmp_path / "out").rows) == ["a"]
    contents = {path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    assert {text.encode() for text in files.values()} <= contents


def test_gradescope_replaces_only_its_own_zip(tmp_path):
    target = tmp_path / "autograder.zip"
    arguments = ["gradescope", "--lesson", "02", "--out", str(target)]
    for content in (b"notes", build_zip({"run_autograder": "", "setup.sh": ""})):
        target.write_bytes(content)
        assert "did not write" in CliRunner().invoke(app, arguments).output
        assert target.read_bytes() == content
    target.unlink()
    assert [CliRunner().invoke(app, arguments).exit_code for _ in range(2)] == [0, 0]
