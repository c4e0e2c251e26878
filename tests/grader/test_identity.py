"""No two people are merged, and nobody is split, within one download or across several."""

from dataclasses import replace

import pytest

from advgrade.errors import Refused
from advgrade.intake.batch import read_batch
from advgrade.intake.files import File, list_files
from advgrade.intake.students import Student, group_uploads
from advgrade.masters import model_answers
from advgrade.results import Result
from support.archives import build_zip
from support.submissions import cell

NOTEBOOKS = {n: {"cells": [cell(text) for text in model_answers(n).values()]} for n in ("01", "02")}


def list_owners(*names, content=b""):
    files = [File(tuple(name.split("/")), 0, lambda: content) for name in names]
    return [(upload.student.name, upload.student.lms_id) for upload in group_uploads(files, "")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("team_1_104_9004_a.ipynb", ("team_1_104", "104")),
        ("team_12_LATE_104_9004_a.ipynb", ("team_12_104", "104")),
        ("team_2027_104_9004_a.ipynb", ("team_2027_104", "104")),
        ("7_104_9004_a.ipynb", ("7_104", "104")),
        ("b_104_9004_02_numpy_attacks.ipynb", ("b_104", "104")),
        ("b_104_9004_2_lab.ipynb", ("b_104", "104")),
        ("b_104_9004_20270001_lab.ipynb", ("b_104", "104")),
        ("b_104_9004_lab_200_3000_x.ipynb", ("b_104", "104")),
        ("b_104_9004_text.html", ("b_104", "104")),
    ],
)
def test_canvas_user_id(name, expected):
    assert list_owners(name) == [expected]
    assert list_owners(name, "a_101_9001_a.ipynb") == [expected, ("a_101", "101")]


def test_zip_extracted_inside_a_canvas_download():
    assert list_owners("a_101_9001_work.zip", "a_101_9001_work/a.ipynb") == [("a_101", "101")]


def test_ambiguous_canvas_ids_are_settled_by_the_batch_or_refused():
    names = ("team_101_5004_90004_a.ipynb", "team_102_5005_90005_a.ipynb")
    assert [i for _, i in list_owners(*names, "a_5001_90001_a.ipynb")] == ["5004", "5005", "5001"]
    with pytest.raises(Refused, match="ambiguous: it is 101 or 5004"):
        list_owners(*names)


@pytest.mark.parametrize(
    "stems",
    [
        ("lab_2_20270001_a", "lab_2_20270002_b"),
        ("a_2_2027_lab", "b_2_2027_lab"),
        ("hw_101_2027_a", "hw_101_2027_b"),
    ],
)
def test_numbers_in_a_tas_own_file_names_are_not_canvas_ids(stems):
    assert list_owners(*(f"{stem}.ipynb" for stem in stems)) == [(stem, "") for stem in stems]


@pytest.mark.parametrize("usernames", [("20270001", "20270002", "20270003"), ("a_x", "b_x")])
def test_blackboard_usernames(usernames):
    endings = ("01-10-00-00_a.ipynb", "01-10-00-00.txt", "02-09-00-00_b.ipynb")
    names = [f"Lab_2_{user}_attempt_2027-03-{end}" for user in usernames for end in endings]
    assert list_owners(*names) == [(user, user) for user in usernames]


def test_blackboard_receipt_settles_a_username_with_an_underscore():
    names = [f"Lab_2_a_x_attempt_2027-03-01-10-00-00{end}" for end in ("_a.ipynb", ".txt")]
    assert list_owners(*names, content=b"Name: A X (a_x)\nAssignment: Lab_2\n") == [("a_x", "a_x")]


class Downloads:
    """Reads one download after another, and stores results as the gradebook does."""

    def __init__(self, directory):
        self.directory, self.results = directory, {}

    def read(self, *names, lesson="02"):
        source = self.directory / "download.zip"
        notebooks = {name: NOTEBOOKS["01" if "lesson01" in name else lesson] for name in names}
        source.write_bytes(build_zip(notebooks))
        batch = read_batch(source, self.directory / "out", None, self.results, "")
        for each, origin in batch.attempts:
            fields = (each.student, each.lesson, each.file, None, False, origin, "", {}, ())
            result = Result(*fields, each.notes)
            self.results[result.key] = Result.from_json(result.to_json())

    def read_moodle(self, *prefixes, lesson="02"):
        self.read(*(f"{each}_assignsubmission_file/a.ipynb" for each in prefixes), lesson=lesson)

    def get_names(self, lesson="02"):
        return {key: r.student.name for (key, n), r in self.results.items() if n == lesson}

    def list_reviews(self):
        notes = (note for result in self.results.values() for note in result.notes)
        return [note.text for note in notes if note.review and "Moodle id" in note.text]


@pytest.fixture
def downloads(tmp_path):
    return Downloads(tmp_path)


@pytest.mark.parametrize("separator", ["/", " - "])
def test_brightspace_attempts_belong_to_their_user_id(downloads, separator):
    prefixes = (
        "501-77 - Student A - Mar 1, 2027 115 PM",
        "501-77 - Student A - Mar 1, 2027 959 AM",
        "502-77 - Student A - Mar 1, 2027 1100 AM",
    )
    downloads.read(*(f"{prefix}{separator}lab - final.ipynb" for prefix in prefixes))
    assert list(downloads.get_names()) == ["Student A", "Student A_502"]
    assert downloads.results["Student A", "02"].file.startswith(prefixes[0])


def test_changed_canvas_name_keeps_the_key_in_every_lesson(downloads):
    downloads.read("old_101_9001_a.ipynb")
    downloads.read("new_101_9002_a.ipynb")
    downloads.read("new_101_9003_a.ipynb", lesson="01")
    assert downloads.get_names("02") == downloads.get_names("01") == {"old_101": "new_101"}


@pytest.mark.parametrize("label", ["Participant", "Teilnehmerin"])
def test_blind_then_revealed_moodle_zip(downloads, label):
    blind = [f"{label}_{i}" for i in (11, 12, 13)]
    downloads.read_moodle(*blind)
    downloads.read_moodle("A_11", "B_12", "B_13")
    expected = dict(zip(blind, ("A", "B_12", "B_13"), strict=True))
    assert downloads.get_names() == expected
    downloads.read_moodle(*blind)
    assert downloads.get_names() == expected
    assert downloads.list_reviews() == []


@pytest.mark.parametrize(("name", "review_count"), [("Student New", 0), ("Someone Else", 1)])
def test_changed_moodle_name(downloads, name, review_count):
    downloads.read_moodle("Student Old_11")
    downloads.read_moodle(f"{name}_11")
    assert downloads.get_names() == {"Student Old": name}
    assert len(downloads.list_reviews()) == review_count


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a_101_9001_", "a_101_9002_"),
        ("A_11_assignsubmission_file/", "A_21_assignsubmission_file/"),
    ],
)
def test_copy_of_an_earlier_lesson_does_not_replace_it(downloads, first, second):
    downloads.read(f"{first}lesson01.ipynb")
    downloads.read(f"{second}lab.ipynb", f"{second.replace('9002', '9003')}lesson01.ipynb")
    files = [result.file for result in downloads.results.values()]
    assert files == [f"{first}lesson01.ipynb", f"{second}lab.ipynb"]


def test_another_moodle_assignments_ids_are_refused(downloads):
    downloads.read_moodle("A_11", "B_12")
    with pytest.raises(Refused, match="another Moodle assignment"):
        downloads.read_moodle("A_12", "B_11")


def test_moodle_namesakes_keep_their_keys_and_are_not_linked_across_lessons(downloads):
    downloads.read_moodle("A_12")
    downloads.read_moodle("A_11", "A_12")
    assert downloads.results["A", "02"].student.lms_id == "12"
    downloads.read_moodle("A_21", lesson="01")
    assert (list(downloads.get_names()), list(downloads.get_names("01"))) == (
        ["A", "A_11"],
        ["A_21"],
    )


@pytest.mark.parametrize(
    ("name", "stored", "expected_id"),
    [
        ("team_1_104_9004_a.ipynb", Student("team_1", "canvas", "1"), "104"),
        ("Lab_2_2027_attempt_2027-03-01-10-00-00_a.ipynb", Student("Lab_2", "canvas", "2"), "2027"),
        (
            "Participant_11_assignsubmission_file/a.ipynb",
            Student("Participant", "moodle", "11"),
            "11",
        ),
    ],
)
def test_student_stored_by_the_first_release_keeps_their_key(downloads, name, stored, expected_id):
    downloads.read(name)
    _, result = downloads.results.popitem()
    result = replace(result, student=stored, origin=replace(result.origin, digest="outdated"))
    downloads.results[result.key] = result
    downloads.read(name)
    assert {key: r.student.lms_id for (key, _), r in downloads.results.items()} == {
        stored.key: expected_id
    }


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_name_without_the_utf8_flag(tmp_path, encoding):
    name = "Zoë".encode(encoding)
    placeholder = "#" * len(name)
    data = build_zip({f"{placeholder}/a.ipynb": ""}).replace(
        f"{placeholder}/".encode(), name + b"/"
    )
    (tmp_path / "class.zip").write_bytes(data)
    assert [file.path for file in list_files(tmp_path / "class.zip", tmp_path)] == ["Zoë/a.ipynb"]
