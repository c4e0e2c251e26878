"""Folders, nbgrader trees and LMS zips, as they really come."""

import unicodedata

import pytest

from advgrade.errors import Refused
from advgrade.intake import files
from advgrade.masters import model_answers
from advgrade.paths import SOLUTIONS
from advgrade.sample_class import filled_in
from support.archives import build_zip
from support.marking import mark
from support.submissions import NAME, WRONG_FGSM, Graded, read_csv, solved, write_class

pytestmark = pytest.mark.slow

RIGHT, WRONG, BLANK = solved(), solved(fgsm=WRONG_FGSM), filled_in("02", {})


def graded_zip(tmp_path, entries, **options):
    (tmp_path / "download.zip").write_bytes(build_zip(entries))
    return Graded(tmp_path / "download.zip", tmp_path / "out", **options)


def test_canvas_zip(tmp_path):
    graded = graded_zip(
        tmp_path,
        {
            f"one_two_101_9001_{NAME}": WRONG,
            "one_two_101_9002_02_numpy_attacks-1.ipynb": RIGHT,
            f"one_two_101_9003_{NAME}": BLANK,
            f"three_LATE_102_9004_Copy of {NAME}": WRONG,
            "three_LATE_102_9005_notes.pdf": b"%PDF",
            "four_103_9006_work.zip": build_zip(
                {
                    "__MACOSX/._a.ipynb": b"\0",
                    "a/.ipynb_checkpoints/a-checkpoint.ipynb": WRONG,
                    "a/helpers.py": "x = 1",
                    "a/inner.zip": build_zip({"a.ipynb.txt": RIGHT}),
                }
            ),
            f"LATE_anon_aB3xY_9007_{NAME}": RIGHT,
        },
    )
    lost = {name: graded.lost(name) for name in graded.rows}
    assert lost == {
        "one_two_101": {},
        "three_102": {"fgsm": "failed"},
        "four_103": {},
        "anon_aB3xY": {},
    }
    assert "3 attempts: graded one_two_101_9002" in graded.notes("one_two_101")
    assert graded.notes("four_103") == ""
    assert [name for name in lost if graded.result(name).marked_late] == ["anon_aB3xY", "three_102"]


def test_moodle_zip_with_namesakes_and_two_assignments(tmp_path):
    first = {
        f"Stüdent One_11_assignsubmission_file_/{NAME}": RIGHT,
        f"Same Name_12_assignsubmission_file/{NAME}": RIGHT,
        f"Same Name_13_assignsubmission_file_{NAME}": WRONG,
    }
    graded = graded_zip(tmp_path, first)
    lost = {name: graded.lost(name) for name in graded.rows}
    assert lost == {"Stüdent One": {}, "Same Name": {}, "Same Name_13": {"fgsm": "failed"}}
    # In the next assignment the same student has another id, and id 11 is someone else.
    second = {
        "Stüdent One_12_assignsubmission_file_/01.ipynb": solved("01"),
        "Other Student_11_assignsubmission_file_/01.ipynb": solved("01"),
    }
    graded_zip(tmp_path, second)
    totals = [(row["student"], row["lesson"]) for row in read_csv(tmp_path / "out/totals.csv")]
    assert [lesson for name, lesson in totals if name == "Stüdent One"] == ["01", "02"]
    assert len(totals) == 5


def test_bad_zips_are_named_and_the_batch_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    deep = build_zip({"a.ipynb": RIGHT})
    for _ in range(4):
        deep = build_zip({"again.zip": deep})
    graded = graded_zip(
        tmp_path,
        {
            "download/fine/a.ipynb": RIGHT,
            "download/escapes/a.zip": build_zip({"../../../escaped.ipynb": RIGHT}),
            "download/expands/a.zip": build_zip({"a.ipynb": b" " * 2**21}),
            "download/deep/a.zip": deep,
            "download/damaged/a.zip": build_zip({"a.ipynb": RIGHT})[:999],
            "download/many/a.zip": build_zip({f"{i}.ipynb": b"" for i in range(200)}),
        },
    )
    assert graded.lost("fine") == {}
    causes = {"escapes": "escapes", "expands": "over the limit", "deep": "nested"}
    for name, cause in (causes | {"damaged": "damaged", "many": "more than 100"}).items():
        assert cause in graded.message(name, "fgsm")
    assert not list(tmp_path.parent.rglob("escaped.ipynb"))


def test_a_link_to_the_solution_is_not_followed(tmp_path):
    write_class(tmp_path / "in", {"fine": RIGHT})
    (tmp_path / "in/linker").mkdir()
    (tmp_path / "in/linker" / NAME).symlink_to(SOLUTIONS / NAME)
    assert "a link" in Graded(tmp_path / "in", tmp_path / "out").message("linker", "fgsm")


def test_names_stay_text(tmp_path):
    names = [
        "=HYPERLINK(1)",
        "Last, First [2]",
        "<img src=x onerror=alert(1)>",
        'a"b',
        "a'b",
        "Zoë",
    ]
    on_disk = [unicodedata.normalize("NFD", name) for name in names]
    essay = "</pre><script>alert(1)</script>"
    write_class(tmp_path / "in", dict.fromkeys(on_disk, solved(falling_curve=essay)))
    graded = Graded(tmp_path / "in", tmp_path / "out")
    assert set(graded.rows) == {"'=HYPERLINK(1)", *names[1:]}
    assert len(list((graded.out / "feedback").iterdir())) == len(names)
    for page in [*graded.out.rglob("*.html"), *graded.out.glob("autograded/*/*/*.ipynb")]:
        assert "<img src" not in page.read_text(encoding="utf-8")
        assert "<script>alert" not in page.read_text(encoding="utf-8")


def test_one_notebook_a_flat_folder_and_an_output_folder_inside_it(tmp_path):
    write_class(tmp_path, {"in/one.ipynb": RIGHT, "in/two.ipynb": WRONG, "in/index.html": "<p>"})
    assert list(Graded(tmp_path / "in/one.ipynb", tmp_path / "out").rows) == ["one"]
    for _ in range(2):
        assert list(Graded(tmp_path / "in", tmp_path / "in/out").rows) == ["one", "two"]


def test_numbers_in_file_names_do_not_make_two_students_one(tmp_path):
    write_class(tmp_path, {"in/hw_03_2027_a.ipynb": RIGHT, "in/hw_03_2027_b.ipynb": WRONG})
    assert list(Graded(tmp_path / "in", tmp_path / "out").rows) == ["hw_03_2027_a", "hw_03_2027_b"]


def test_the_wrong_lesson_is_reported(tmp_path):
    write_class(tmp_path / "in", {"fine": RIGHT, "mixed-up": solved("01")})
    graded = Graded(tmp_path / "in", tmp_path / "out", lesson="02")
    assert graded.summary.notices == ["mixed-up: handed in lesson 01, and not lesson 02."]


def test_a_class_is_not_mistaken_for_one_student(tmp_path):
    write_class(tmp_path / "in/week3", {f"s{i}": RIGHT for i in range(6)})
    with pytest.raises(Refused, match="whole class"):
        Graded(tmp_path / "in", tmp_path / "out")


def test_a_later_download_with_only_a_helper_keeps_the_earlier_grade(tmp_path):
    graded_zip(tmp_path, {f"a_101_9001_{NAME}": RIGHT})
    helper = f"{WRONG_FGSM}\ndef project_linf(X, center, eps):\n    return X"
    graded = graded_zip(tmp_path, {"a_101_9002_helpers.py": helper})
    assert graded.lost("a_101") == {}
    assert "helpers.py answers 2" in graded.summary.standings[0].open_reviews[0]


def test_marks_survive_a_blind_zip_being_revealed(tmp_path):
    graded_zip(tmp_path, {f"Participant_11_assignsubmission_file/{NAME}": RIGHT})
    mark(tmp_path / "out", "Participant_11", 2)
    graded_zip(tmp_path, {f"Student One_11_assignsubmission_file/{NAME}": RIGHT})
    for source in (tmp_path / "download.zip", tmp_path / "out"):
        Graded(source, tmp_path / "out")
        totals = read_csv(tmp_path / "out/totals.csv")
        assert [(row["student"], row["total"]) for row in totals] == [("Student One", "19")]


def test_answers_imported_from_a_resubmitted_helper_survive_a_regrade_of_the_copy(tmp_path):
    answers = model_answers("02")
    helper = f"import numpy as np\n{answers['fgsm']}\n{answers['project_linf']}"
    notebook = solved(
        fgsm="from helpers import fgsm", project_linf="from helpers import project_linf"
    )
    graded_zip(tmp_path, {f"a_101_9001_{NAME}": notebook, "a_101_9002_helpers-1.py": helper})
    for source in (tmp_path / "download.zip", tmp_path / "out"):
        graded = Graded(source, tmp_path / "out", force=True)
        assert graded.lost("a_101") == {}
        assert graded.summary.standings[0].open_reviews == []
