"""Grading again: after marking, after a change, after a kill, and twice at once."""

import random
import subprocess
import sys
import time
from datetime import datetime, timedelta

import psutil
import pytest

from advgrade.engine.client import Engine
from advgrade.engine.messages import Fault
from answer_bank import bank
from support.marking import LESSON, gradebook, mark
from support.submissions import (
    ESSAY,
    NAME,
    WRONG_FGSM,
    Graded,
    is_waiting,
    read_csv,
    solved,
    write_class,
)

pytestmark = pytest.mark.slow


def command(out, *extra):
    return [sys.executable, "-m", "advgrade", "grade", "in", "--out", out, *extra]


def mixed_class(size):
    rng = random.Random(0)
    wrong = bank("02").WRONG
    return {
        f"s{i}": solved(
            **{name: rng.choice(wrong[name])[1] for name in rng.sample(sorted(wrong), 2)}
        )
        for i in range(size)
    }


def test_only_what_changed_is_regraded_and_marks_survive(tmp_path):
    def regrade(students):
        return Graded(write_class(tmp_path / "in", students), tmp_path / "out")

    regrade({"a": solved(fgsm=WRONG_FGSM), "b": solved(), "c": solved()})
    for student in "abc":
        mark(tmp_path / "out", student, 2, "Well <argued>")
    graded = regrade({"a": solved(), "b": solved(falling_curve="Something else.")})
    assert (graded.summary.graded, graded.summary.unchanged) == (1, 2)
    assert graded.lost("a") == {}
    essays = [graded.rows[student][ESSAY] for student in "abc"]
    assert [(row["status"], row["points"]) for row in essays] == [
        ("partial", "2"),
        ("manual", "0"),
        ("partial", "2"),
    ]
    assert "Well &lt;argued&gt;" in (graded.out / f"feedback/a/{LESSON}.html").read_text()

    # It stays with the TA through further regrades, until it is marked again.
    again = regrade({"b": solved(falling_curve="Something else.", fgsm=WRONG_FGSM)})
    assert again.rows["b"][ESSAY]["status"] == "manual"
    mark(tmp_path / "out", "b", 3)
    assert regrade({}).rows["b"][ESSAY]["status"] == "passed"


def test_an_unreadable_resubmission_keeps_the_earlier_grade(tmp_path):
    Graded(write_class(tmp_path / "in", {"a": solved()}), tmp_path / "out")
    graded = Graded(write_class(tmp_path / "in", {"a": b""}), tmp_path / "out")
    assert graded.lost("a") == {}
    assert "Earlier grade kept" in graded.notes("a")


def test_a_fault_of_the_graders_is_not_a_zero(tmp_path, monkeypatch):
    write_class(tmp_path / "in", {"a": solved(), "b": solved()})
    run = Engine.run
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "run", lambda *a: ((i, o if i else Fault("bug")) for i, o in run(*a)))
        graded = Graded(tmp_path / "in", tmp_path / "out")
    assert list(graded.rows) == ["b"]
    assert "a, lesson 02: not graded" in graded.summary.faults[0]
    assert Graded(tmp_path / "in", tmp_path / "out").lost("a") == {}


def test_a_child_killed_by_the_system_is_not_a_zero(tmp_path):
    waits = "def error_rate(z, y):\n    import time; open('here', 'w'); time.sleep(20)"
    write_class(tmp_path / "in", {"a": solved(error_rate=waits)})
    with psutil.Popen(command("out"), cwd=tmp_path, stdout=subprocess.PIPE, text=True) as grader:
        while grader.poll() is None:
            for child in grader.children(recursive=True):
                if is_waiting(child):
                    child.kill()
            time.sleep(0.1)
        assert "the system killed the child" in grader.stdout.read()
    assert grader.returncode == 1
    assert read_csv(tmp_path / "out/scores.csv") == []


def test_late_policy_and_extensions(tmp_path):
    times = {
        "early": "03-01 11:00",
        "late": "03-02 12:01",
        "excused": "03-02 12:01",
        "lost": "04-01 12:00",
    }
    tree = {f"submitted/{name}/{LESSON}/{NAME}": solved() for name in times}
    tree |= {f"submitted/{n}/{LESSON}/timestamp.txt": f"2027-{t}:00 UTC" for n, t in times.items()}
    write_class(tmp_path / "course", tree)
    options = {"lesson": "02", "due": datetime(2027, 3, 1, 12), "late_percent": 10}
    Graded(tmp_path / "course", tmp_path / "out", **options)
    with gradebook(tmp_path / "out") as book:
        book.find_submission(LESSON, "excused").extension = timedelta(days=2)
        book.db.commit()
    Graded(tmp_path / "course", tmp_path / "out")
    totals = {row["student"]: row["total"] for row in read_csv(tmp_path / "out/totals.csv")}
    assert totals == {"early": "17", "late": "13", "excused": "17", "lost": "0"}


def test_two_runs_at_once_and_any_number_of_workers_agree(tmp_path):
    write_class(tmp_path / "in", mixed_class(20))
    runs = [("one", "--workers", "1"), ("four", "--workers", "4"), ("four", "--workers", "4")]
    processes = [subprocess.Popen(command(*run), cwd=tmp_path) for run in runs]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert (tmp_path / "one/scores.csv").read_text() == (tmp_path / "four/scores.csv").read_text()
    with gradebook(tmp_path / "four") as book:
        assert len(book.assignment_submissions(LESSON)) == 20


def test_killed_at_twenty_random_moments(tmp_path):
    students = mixed_class(80)
    for out in ("calm", "killed"):
        Graded(write_class(tmp_path / "first", {"s0": solved()}), tmp_path / out)
        mark(tmp_path / out, "s0", 1.5, "Kept")
    write_class(tmp_path / "in", students)
    start = time.monotonic()
    subprocess.run(command("calm"), cwd=tmp_path, check=True)
    duration = time.monotonic() - start

    rng, kills, finished = random.Random(0), 0, False
    while kills < 20:
        # --force keeps work to interrupt after an earlier run has finished it.
        force, start = finished or kills % 2 == 1, time.monotonic()
        with psutil.Popen(command("killed", *["--force"] * force), cwd=tmp_path) as grader:
            try:
                assert grader.wait(rng.uniform(0, duration)) == 0
                finished = True
                if force:  # the machine is less busy than it was
                    duration = time.monotonic() - start
            except psutil.TimeoutExpired:
                finished = False
                helpers = grader.children(recursive=True)
                grader.kill()
                kills += 1
                survivors = psutil.wait_procs(helpers, timeout=10)[1]
                assert all(process.status() == psutil.STATUS_ZOMBIE for process in survivors)
    subprocess.run(command("killed"), cwd=tmp_path, check=True)
    assert (tmp_path / "killed/scores.csv").read_text() == (
        tmp_path / "calm/scores.csv"
    ).read_text()
    assert "Kept" in (tmp_path / f"killed/feedback/s0/{LESSON}.html").read_text()
    assert len(list(tmp_path.glob("killed/autograded/*/*/*.ipynb"))) == len(students)
