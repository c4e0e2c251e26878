import shutil

import pytest

from advgrade import build, masters, paths
from advgrade.editions import BadMaster
from advlab import paths as learner_paths
from advlab.answers import course_text
from advlab.answers.template import template_path


@pytest.fixture
def edit_master(tmp_path, monkeypatch):
    """Edits a copy of lesson 01's master."""
    original = paths.master_path("01").read_text(encoding="utf-8")

    def edit(old, new):
        assert old in original
        paths.master_path("01").write_text(original.replace(old, new, 1), encoding="utf-8")
        masters.master_cells.cache_clear()

    monkeypatch.setattr(paths, "MASTERS", tmp_path)
    yield edit
    masters.master_cells.cache_clear()


def test_only_a_changed_master_is_stale(edit_master):
    edit_master("begin(", "begin(")
    assert not build.is_stale("01")
    edit_master("### END SOLUTION", "# A new remark.\n### END SOLUTION")
    assert build.is_stale("01")


def test_master_must_match_the_declaration(edit_master):
    edit_master('answer="clean_logit"', 'answer="typo"')
    with pytest.raises(BadMaster, match="typo"):
        build.is_stale("01")


@pytest.fixture
def read_notebooks(tmp_path, monkeypatch):
    """Redirects the build to copies of lesson 01's notebooks, and reads their directories."""
    output_directory = tmp_path / "output"
    for source in (template_path("01"), build.SOLUTIONS / template_path("01").name):
        (output_directory / source.parent.name).mkdir(parents=True)
        shutil.copy(source, output_directory / source.parent.name)
    monkeypatch.setattr(learner_paths, "EXERCISES", output_directory / "exercises")
    monkeypatch.setattr(build, "SOLUTIONS", output_directory / "solutions")
    retired_text = shutil.copyfile(course_text.RETIRED_TEXT, tmp_path / "retired_text.json")
    monkeypatch.setattr(course_text, "RETIRED_TEXT", retired_text)
    yield lambda: {path: path.read_bytes() for path in output_directory.glob("*/*")}
    course_text._load_retired_digests.cache_clear()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("### END SOLUTION", "clean_logit = 99\n### END SOLUTION", "`clean_logit` does not earn"),
        ("toy_eps = 0.4", "toy_eps = 1 / 0", r"`toy_eps = 1 / 0` failed: ZeroDivisionError"),
        ("toy_eps = 0.4", "import os\nos._exit(1)", "`import os` failed: the kernel died"),
    ],
    ids=["wrong reference", "exception", "dead kernel"],
)
def test_a_failed_build_changes_no_notebook(edit_master, read_notebooks, old, new, message):
    original = read_notebooks()
    edit_master(old, new)
    with pytest.raises(BadMaster, match=message) as raised:
        build.build("01")
    assert read_notebooks() == original
    if old.startswith("toy_eps"):
        lines = paths.master_path("01").read_text(encoding="utf-8").splitlines()
        assert f"01_linear_fgsm.py:{lines.index(new.splitlines()[0]) + 1}:" in str(raised.value)


def test_a_build_checks_answers_against_the_new_edition(edit_master, read_notebooks):
    original = read_notebooks()
    probe = (
        "from advlab.answers.template import load_template\n"
        "assert any('new remark' in cell.source for cell in load_template('01').cells)\n"
    )
    edit_master("toy_eps = 0.4", f"{probe}toy_eps = 0.4")
    build.build("01")
    rebuilt = read_notebooks()
    assert rebuilt.keys() == original.keys()
    assert all(b"new remark" in content for content in rebuilt.values())


def test_a_build_records_the_prose_that_it_removes(edit_master, read_notebooks, monkeypatch):
    monkeypatch.setattr(build, "execute", lambda *args, **kwargs: None)
    monkeypatch.setattr(build, "_require_full_points", lambda cell: None)
    original = course_text.RETIRED_TEXT.read_text(encoding="utf-8").count('"')
    edit_master("You need dot products, and no GPU.", "You need no GPU.")
    build.build("01")
    assert course_text.RETIRED_TEXT.read_text(encoding="utf-8").count('"') > original
