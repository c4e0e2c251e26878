"""The TA's own sheet comes back as it was, but for the grades."""

import csv
import io
import shutil

import pytest

from advgrade.errors import Refused
from advgrade.lms.export import export
from advgrade.lms.table import read_maximum
from support.marking import clear_review, mark
from support.submissions import ESSAY, NAME, WRONG_FGSM, Graded, solved, write_class

CANVAS = [
    [
        "Student",
        "ID",
        "SIS User ID",
        "SIS Login ID",
        "Section",
        "Quiz (7)",
        "Lab 2 (8)",
        "Final Score",
    ],
    ["", "", "", "", "", "", "Manual Posting", ""],
    ["    Points Possible", "", "", "", "", "5.00", "10.00", "(read only)"],
    ["Oné, Student", "101", "007", "one", "A", "4.50", "", "90.00"],
    ["Two, Student", "102", "008", "two", "A", "", "", ""],
    ["Three, Student", "103", "009", "three", "A", "", "EX", ""],
    ["Four, Student", "104", "010", "four", "A", "", "", ""],
]
HEADERS = {
    "en": "Identifier|Full name|Email address|Status|Grade|Maximum Grade|Grade can be changed|"
    "Last modified (submission)|Last modified (grade)|Feedback comments",
    "de": "ID|Vollständiger Name|E-Mail-Adresse|Status|Bewertung|Bestwertung|Bewertung kann geändert "
    "werden|Zuletzt geändert (Abgabe)|Zuletzt geändert (Bewertung)|Feedback als Kommentar",
}
STYLES = [
    (",", ".", "utf-8", "\n"),
    (",", ",", "utf-8-sig", "\r\n"),
    (";", ",", "utf-8-sig", "\r\n"),
    (";", ",", "cp1252", "\r\n"),
    ("\t", ".", "utf-16", "\r\n"),
]


def moodle(language="en", ids=(11, 12)):
    word = {"en": "Participant ", "de": "Teilnehmer/in"}[language]
    people = zip(ids, ("Student Oné", "Student Two"), ("one@example", "two@example"), strict=True)
    rows = [
        [f"{word}{i}", *who, "Submitted", "", "100.00", "Yes", "-", "-", ""] for i, *who in people
    ]
    return [HEADERS[language].split("|"), *rows]


def saved(rows, separator=",", decimal=".", encoding="utf-8", newline="\n"):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline)
    writer.writerows([cell.replace(".", decimal) for cell in row] for row in rows)
    return text.getvalue().encode(encoding)


def changed(rows, cells):
    return [[cells.get((r, c), text) for c, text in enumerate(row)] for r, row in enumerate(rows)]


# Only the columns that identify students, and the assignment's own.
FILLED_CANVAS = [[*row[:5], row[6]] for row in changed(CANVAS, {(3, 6): "9.50", (4, 6): "8.50"})]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    root, wrong = tmp_path_factory.mktemp("classes"), solved(fgsm=WRONG_FGSM)
    batches = {
        "canvas": {f"s/{n}_{i}_9{i}_{NAME}": w for n, i, w in [("one", 101, solved()), ("two", 102, wrong), ("three", 103, wrong), ("gone", 999, wrong)]},
        "moodle": {"s/Student Oné_11_assignsubmission_file_/a.ipynb": solved(), "s/Student Two_12_assignsubmission_file_/a.ipynb": wrong},
        "groups": {"s/Group A_12_assignsubmission_file/a.ipynb": solved(), "s/Group 11_11_assignsubmission_file/a.ipynb": wrong},
        "blind": {"s/Participant_11_assignsubmission_file/a.ipynb": solved(), "s/Participant_12_assignsubmission_file/a.ipynb": wrong},
        "folders": {"s/student_oné/a.ipynb": solved(), "s/two/a.ipynb": wrong, "s/student/a.ipynb": wrong},
    }  # fmt: skip
    for name, batch in batches.items():
        graded = Graded(write_class(root / name, batch) / "s", root / name / "out")
        for standing in graded.summary.standings:
            mark(graded.out, standing.result.student.key, 2)
    return root


def exported(graded, data, tmp_path, column=None):
    (tmp_path / "sheet.csv").write_bytes(data)
    said = export(graded / "out", tmp_path / "sheet.csv", tmp_path / "filled.csv", None, column)
    return (tmp_path / "filled.csv").read_bytes(), "\n".join(said)


@pytest.mark.parametrize("style", STYLES)
def test_canvas(classes, tmp_path, style):
    filled, said = exported(classes / "canvas", saved(CANVAS, *style), tmp_path, "lab 2")
    assert filled == saved(FILLED_CANVAS, *style)
    for line in (
        'Filled in 2 grade(s) in the column "Lab 2 (8)", out of 10.',
        "not exported: gone_999 (no row matches)",
        "as they were: Four, Student",
        "Excused, left as they were: Three",
    ):
        assert line in said


@pytest.mark.parametrize("language", HEADERS)
@pytest.mark.parametrize("style", STYLES)
def test_moodle(classes, tmp_path, style, language):
    rows = changed(moodle(language), {(2, 9): "The TA's own words"})
    filled, _ = exported(classes / "moodle", saved(rows, *style), tmp_path)
    comment = list(csv.reader(filled.decode(style[2]).splitlines(), delimiter=style[0]))[1][9]
    assert "fgsm 2/2" in comment
    assert filled == saved(
        changed(rows, {(1, 4): "95.00", (2, 4): "85.00", (1, 9): comment}), *style
    )


def test_folders_match_by_name_or_login(classes, tmp_path):
    filled, said = exported(classes / "folders", saved(CANVAS), tmp_path, "Lab")
    assert filled == saved(FILLED_CANVAS)
    assert "not exported: student (no row matches)" in said


def test_refusals(classes, tmp_path):
    with pytest.raises(Refused, match=r"--column. It has: Quiz \(7\); Lab 2 \(8\)"):
        exported(classes / "canvas", saved(CANVAS), tmp_path)
    with pytest.raises(Refused, match="same assignment"):
        exported(classes / "moodle", saved(moodle(ids=(12, 11))), tmp_path)
    with pytest.raises(Refused, match="neither"):
        exported(classes / "moodle", b"a,b\n1,2\n", tmp_path)
    Graded(write_class(tmp_path / "in", {"one": solved()}), tmp_path / "out")
    with pytest.raises(Refused, match=r"still have answers to mark \(one\)"):
        exported(tmp_path, saved(CANVAS), tmp_path, "Lab")
    assert not (tmp_path / "filled.csv").exists()


def test_maximum_as_sheets_write_it():
    texts = ("20", "12.5", "12,50", "1,000.00", "1.000,00", "100.00000", "100.000", "20,000")
    assert [read_maximum(text) for text in texts] == [20, 12.5, 12.5, 1000, 1000, 100, 100, 20]
    with pytest.raises(Refused, match="ambiguous"):
        read_maximum("1,000")


def export_rows(graded, rows, tmp_path, column=None):
    filled, messages = exported(graded, saved(rows), tmp_path, column)
    return list(csv.reader(io.StringIO(filled.decode()))), messages


def get_column(rows, index):
    return [row[index] for row in rows[1:]]


def build_group_sheet(language, groups):
    header, template, _ = moodle(language)
    rows = [[*header[:4], {"en": "Group", "de": "Gruppe"}[language], *header[4:]]]
    for participant_id, group in enumerate(groups, 11):
        identifier = template[0].replace("11", str(participant_id))
        rows.append([identifier, f"Member {participant_id}x", *template[2:4], group, *template[4:]])
    return rows


@pytest.fixture
def moodle_copy(classes, tmp_path):
    return shutil.copytree(classes / "moodle", tmp_path / "copy")


@pytest.mark.parametrize("language", HEADERS)
def test_every_member_gets_the_groups_grade(classes, tmp_path, language):
    # Each group's id is the participant id of a member of the other group.
    sheet = build_group_sheet(language, ["Group: A", "Group 11", "Group: A", "Group 11", "Group C"])
    rows, _ = export_rows(classes / "groups", sheet, tmp_path)
    assert get_column(rows, 5) == ["95.00", "85.00", "95.00", "85.00", ""]


def test_group_id_is_never_read_as_a_participant_id(classes, tmp_path):
    sheet = build_group_sheet("en", ["Group A", "Group A"])
    rows, messages = export_rows(classes / "groups", sheet, tmp_path)
    assert get_column(rows, 5) == ["95.00", "95.00"]
    assert "Group 11 (no group has this name)" in messages
    with pytest.raises(Refused, match="participant 12 is Student Two"):
        export_rows(classes / "groups", moodle(), tmp_path)


@pytest.mark.parametrize("batch", ["blind", "moodle"])
@pytest.mark.parametrize("is_blind_sheet", [False, True])
def test_blind_and_revealed_names_match_by_id(classes, tmp_path, batch, is_blind_sheet):
    sheet = [[row[0], *row[3:]] if is_blind_sheet else row for row in moodle()]
    rows, _ = export_rows(classes / batch, sheet, tmp_path)
    assert get_column(rows, rows[0].index("Grade")) == ["95.00", "85.00"]


def test_name_changed_after_the_download(classes, tmp_path):
    sheet = changed(moodle(), {(2, 1): "New Name"})
    rows, messages = export_rows(classes / "moodle", sheet, tmp_path)
    assert get_column(rows, 4) == ["95.00", "85.00"]
    assert "Student Two as New Name" in messages


@pytest.mark.parametrize("title", ["Lab 20", "Lab 2b", "Lab 2.1", "Pre-lab 2", "Collab 2"])
def test_column_with_a_similar_title_is_refused(classes, tmp_path, title):
    sheet = changed(CANVAS, {(0, 6): f"{title} (8)"})
    data = "\n".join(",".join(f'"{cell}"' for cell in row) for row in sheet).encode()
    with pytest.raises(Refused, match="No assignments match 'Lab 2'"):
        exported(classes / "canvas", data, tmp_path, "Lab 2")


@pytest.mark.parametrize("title", ["Lab 2", "Lab 2: attacks", "Week 3 - Lab 2"])
def test_column_is_found_by_whole_words(classes, tmp_path, title):
    sheet = changed(CANVAS, {(0, 5): "Lab 20 (7)", (0, 6): f"{title} (8)"})
    rows, _ = export_rows(classes / "canvas", sheet, tmp_path, "Lab 2")
    assert rows == changed(FILLED_CANVAS, {(0, 5): f"{title} (8)"})


def test_canvas_sheet_with_separate_name_columns(classes, tmp_path):
    def split_names(rows):
        names = [["LastName", "FirstName"], *(row[0].partition(", ")[::2] for row in rows[1:])]
        return [[*name, *row[1:]] for name, row in zip(names, rows, strict=True)]

    rows, _ = export_rows(classes / "folders", split_names(CANVAS), tmp_path, "Lab 2")
    assert rows == split_names(FILLED_CANVAS)


def test_canvas_ids_written_as_floats(classes, tmp_path):
    sheet = changed(CANVAS, {(row, 1): f"{CANVAS[row][1]}.0" for row in range(3, 7)})
    rows, _ = export_rows(classes / "canvas", sheet, tmp_path, "Lab 2")
    assert get_column(rows, 5) == get_column(FILLED_CANVAS, 5)


def test_names_in_a_windows_1252_sheet(classes, tmp_path):
    filled, _ = exported(classes / "folders", saved(CANVAS, encoding="cp1252"), tmp_path, "Lab 2")
    assert filled == saved(FILLED_CANVAS, encoding="cp1252")


def test_long_cell_and_maximum_with_three_decimals(classes, tmp_path):
    sheet = changed(moodle(), {(1, 5): "100.000", (2, 5): "100.000", (1, 9): "x" * 200_000})
    rows, _ = export_rows(classes / "moodle", sheet, tmp_path)
    assert get_column(rows, 4) == ["95.00", "85.00"]
    assert rows[1][9] == "x" * 200_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "assignment_name,github_username,points_awarded,points_available\nlab2,two,0,20",
            "GitHub",
        ),
        ("task,user,email,score,out of,a,b\nlab2,two,two@example,0,20,x,y", "neither"),
    ],
)
def test_another_systems_sheet_is_refused(classes, tmp_path, text, cause):
    with pytest.raises(Refused, match=cause):
        exported(classes / "folders", text.encode(), tmp_path)


def test_stale_breakdown_is_updated_and_the_tas_words_stay(classes, tmp_path):
    stale = "<p>error_rate 0/1, fgsm 0/2, pgd 0.5/4, late penalty 2. See me.</p>"
    sheet = changed(moodle(), {(1, 9): stale, (2, 9): "fgsm 0/2: the sign"})
    breakdown = export_rows(classes / "moodle", moodle(), tmp_path)[0][1][9]
    rows, _ = export_rows(classes / "moodle", sheet, tmp_path)
    assert get_column(rows, 9) == [f"<p>{breakdown}. See me.</p>", "fgsm 0/2: the sign"]


@pytest.mark.parametrize(("language", "no"), [("en", "No"), ("de", "Nein")])
def test_rows_that_moodle_would_skip_are_named(classes, tmp_path, language, no):
    cells = {(1, 6): no, (2, 4): "50.00", (2, 8): "Monday, 1 March 2027, 9:15 AM"}
    rows, messages = export_rows(classes / "moodle", changed(moodle(language), cells), tmp_path)
    assert get_column(rows, 4) == ["", "85.00"]
    assert "Filled in 1 grade(s)" in messages
    assert "(unlock, export again): Student Oné" in messages
    assert "may be skipped without the option below: Student Two (50.00)" in messages
    assert "Allow updating records" in messages


def test_rounding_never_exceeds_the_maximum(moodle_copy, tmp_path):
    mark(moodle_copy / "out", "Student Oné", 3)
    sheet = changed(moodle(), {(1, 5): "6.667", (2, 5): "6.667"})
    assert export_rows(moodle_copy, sheet, tmp_path)[0][1][4] == "6.66"


def test_impossible_mark_stops_the_export(moodle_copy, tmp_path):
    mark(moodle_copy / "out", "Student Two", 30)
    with pytest.raises(Refused, match=f"Student Two: `{ESSAY}`.* 30"):
        export_rows(moodle_copy, moodle(), tmp_path)
    assert not (tmp_path / "filled.csv").exists()


def test_extra_credit_over_moodles_maximum_stops_the_export(moodle_copy, tmp_path):
    mark(moodle_copy / "out", "Student Oné", 2, extra_credit=2)
    with pytest.raises(Refused, match="21 of 20 points"):
        export_rows(moodle_copy, moodle(), tmp_path)


def test_unreviewed_zero_stops_the_export_until_its_flag_is_cleared(tmp_path):
    Graded(write_class(tmp_path / "in", {"two": b'{"cells": ['}), tmp_path / "out")
    with pytest.raises(Refused, match=r"two: .*cut short"):
        export_rows(tmp_path, CANVAS, tmp_path, "Lab 2")
    clear_review(tmp_path / "out", "two")
    assert export_rows(tmp_path, CANVAS, tmp_path, "Lab 2")[0][4][5] == "0.00"


def test_only_an_unedited_export_is_overwritten(classes, tmp_path):
    sheet, target = tmp_path / "sheet.csv", tmp_path / "filled.csv"
    export_rows(classes / "canvas", CANVAS, tmp_path, "Quiz")
    assert export_rows(classes / "canvas", CANVAS, tmp_path, "Lab 2")[0] == FILLED_CANVAS
    target.write_text("edited")
    for path in (target, sheet):
        expected = path.read_bytes()
        with pytest.raises(Refused, match="did not write"):
            export(classes / "canvas/out", sheet, path, None, "Lab 2")
        assert path.read_bytes() == expected
