"""A deadline or a timestamp is applied in its own time zone, or refused with the cause."""

import time
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from advgrade.cli import app
from advgrade.intake.batch import read_batch
from advgrade.intake.timestamps import parse_timestamp
from support.submissions import NAME, solved, write_class


@pytest.fixture(autouse=True)
def set_local_zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    set_zone("UTC")
    yield set_zone
    monkeypatch.undo()
    time.tzset()


def run_grade(tmp_path, *options):
    arguments = ["grade", str(tmp_path / "in"), "--out", str(tmp_path / "out"), "--lesson", "02"]
    return CliRunner().invoke(app, [*arguments, *options])


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-01 12:00:00.000000 UTC",
        "2027-03-01T12:00Z",
        "2027-03-01 12:00",
        "2027-03-01 20:00:00 +08",
        "2027-03-01T20:00+08",
        "2027-03-01 20:00:00 +0800",
        "2027-03-01 20:00 UTC+8",
        "2027-03-01 17:30:00 +05:30",
        "2027-03-01 09:00:00 -03",
        "2027-03-01 4:00 PST",
        "2027-03-01 13:00:00 CET",
        "2027-03-01 13:00 Europe/Madrid",
    ],
)
def test_time_zone_is_applied(text):
    assert parse_timestamp(text, UTC) == datetime(2027, 3, 1, 12)


def test_local_zone_is_the_default_and_settles_an_abbreviation(set_local_zone):
    set_local_zone("America/Chicago")
    assert parse_timestamp("2027-03-01", None) == datetime(2027, 3, 2, 5, 59, 59)
    assert parse_timestamp("2027-03-01 06:00 CST", UTC) == datetime(2027, 3, 1, 12)


@pytest.mark.parametrize(
    ("due", "cause"),
    [
        ("2027-03-01 12:00 CST", "CST is ambiguous"),
        ("2027-03-01 12:00 Mars/Base", "Mars/Base is unknown"),
        ("2027-03-01 11:59 PM", "24-hour"),
        ("01/03/2027", "expected a date"),
        ("2027-02-30", "day"),
    ],
)
def test_unreadable_deadline_is_refused(tmp_path, due, cause):
    result = run_grade(tmp_path, "--due", due)
    assert result.exit_code == 1
    assert cause in result.output


@pytest.mark.parametrize("option", [("--due", "2027-03-01"), ("--late-penalty", "10")])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (f"a_LATE_101_9001_{NAME}", "Canvas download has no submission times"),
        (f"A_11_assignsubmission_file/{NAME}", "Moodle download has no submission times"),
        (f"a/{NAME}", "timestamp.txt"),
    ],
)
def test_late_policy_without_submission_times_is_refused(tmp_path, option, name, cause):
    write_class(tmp_path, {f"in/{name}": solved()})
    result = run_grade(tmp_path, *option)
    assert result.exit_code == 1
    assert cause in result.output
    assert not (tmp_path / "out/scores.csv").exists()


def test_timestamp_files(tmp_path):
    files = {f"{name}/02/drafts/{NAME}": solved() for name in "ab"}
    files["a/02/timestamp.txt"] = "\ufeff2027-03-01 20:00:00 +08\r\n"
    files["a/02/drafts/timestamp.txt"] = "2020-01-01 00:00:00 UTC"  # the student's own
    files["b/02/timestamp.txt"] = "2027-03-01 20:00:00 IST"
    batch = read_batch(write_class(tmp_path / "in", files), tmp_path / "out", None, {}, "")
    (first, _), (second, _) = batch.attempts
    assert (first.submitted_at, second.submitted_at) == (datetime(2027, 3, 1, 12), None)
    assert [note.review for note in second.notes if "IST is ambiguous" in note.text] == [True]


def test_late_penalty_without_a_deadline_is_refused(tmp_path):
    write_class(tmp_path / "in", {"a": solved(), "a/timestamp.txt": "2027-03-01 12:00:00 UTC"})
    result = run_grade(tmp_path, "--late-penalty", "10")
    assert result.exit_code == 1
    assert "add --due" in result.output
