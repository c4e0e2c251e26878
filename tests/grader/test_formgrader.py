"""Every formgrader button, in Chromium, inside JupyterLab, with a real exchange directory.

The tests share one course and one server.
"""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange import default as exchange
from playwright.sync_api import expect

from advgrade.results import stored_results
from advlab.answers.template import template_path
from support.browser import browser_page, jupyter_server, needs_browser
from support.marking import LESSON, gradebook
from support.submissions import (
    ESSAY,
    NAME,
    TEXT,
    WRONG_FGSM,
    Graded,
    position,
    read_csv,
    solved,
    write_class,
)

pytestmark = [pytest.mark.slow, *needs_browser]

COURSE_ID = "robustness"
ANN, BOB = "ann_101", "bob_102"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TIMEOUT_MILLISECONDS = 90_000


def create_canvas_files():
    answer = f"{TEXT} $x^2$ ![proof](attachment:proof.png) <script>window.injected = 1</script>"
    notebook = solved(falling_curve=answer, fgsm=WRONG_FGSM)
    attachments = {"proof.png": {"image/png": PNG}}
    notebook["cells"][position(notebook, ESSAY)]["attachments"] = attachments
    return {
        "./ann_LATE_101_9001_lab.ipynb": notebook,
        "./ann_LATE_101_9002_broken.ipynb": "{",
        "./bob_102_9003_lab.ipynb": b"",
    }


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("formgrader")
    out = root / "lab%203 #1? ['a']"
    Graded(write_class(root / "in", create_canvas_files()), out)
    (root / "exchange").mkdir()
    with (out / "nbgrader_config.py").open("a") as config:
        config.write(f"c.CourseDirectory.course_id = {COURSE_ID!r}\n")
        config.write(f"c.Exchange.root = {str(root / 'exchange')!r}\n")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with jupyter_server(["jupyterlab"], out, root / "home") as (url, token), browser_page() as page:
        page.goto(f"{url}lab?token={token}")
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Formgrader", exact=True).click()
        frame = page.locator("iframe[src*=formgrader]").element_handle().content_frame()
        frame.wait_for_url("**/manage_assignments")
        yield SimpleNamespace(root=root, out=out, url=url, page=page, frame=frame)
    expect.set_options(timeout=None)


def open_page(course, path):
    course.frame.goto(f"{course.url}formgrader/{path}")
    course.frame.wait_for_load_state("networkidle")


def find_row(course, text):
    return course.frame.locator("#main-table tr", has_text=text)


def save_screenshot(course, name):
    course.page.screenshot(path=course.root / f"{name}.png")


def press_button(course, column, row_text=LESSON, title="Success"):
    """Returns the text of the dialog that the button opens."""
    find_row(course, row_text).locator(f"td.{column} a").click()
    dialog = course.frame.locator(".modal.in")
    expect(dialog).to_be_visible()
    text = dialog.inner_text()
    save_screenshot(course, f"{column}-{row_text}-{title}")
    assert dialog.locator(".modal-title").inner_text() == title, text
    assert "Traceback" not in text
    dialog.get_by_role("button", name="OK").click()
    expect(course.frame.locator(".modal, .modal-backdrop")).to_have_count(0)
    return text


def is_save_response(response):
    return response.request.method == "PUT" and "/formgrader/api/" in response.url


def save_dialog(course, fields):
    dialog = course.frame.locator(".modal.in")
    for selector, text in fields.items():
        dialog.locator(selector).fill(text)
    with course.page.expect_response(is_save_response):
        dialog.get_by_role("button", name="Save").click()
    expect(course.frame.locator(".modal, .modal-backdrop")).to_have_count(0)


def open_submission(course, student):
    open_page(course, f"manage_students/{student}/{LESSON}")
    find_row(course, LESSON).get_by_role("link").click()
    expect(course.frame.locator(f"#{ESSAY}-comment[placeholder]")).to_be_visible()


def fill_field(course, selector, text):
    with course.page.expect_response(is_save_response):
        course.frame.fill(selector, text)
        course.frame.locator(selector).blur()


def run_as_student(course, command, student):
    """Runs one of the exchange's commands in the student's own directory."""
    directory = course.root / student
    directory.mkdir(exist_ok=True)
    settings = {"course_id": COURSE_ID, "assignment_id": LESSON, "student_id": student}
    command(
        coursedir=CourseDirectory(**settings),
        authenticator=Authenticator(),
        root=str(course.root / "exchange"),
        cache=str(directory / "cache"),
        assignment_dir=str(directory),
    ).start()
    return directory / LESSON


def read_totals(course, student):
    return next(r for r in read_csv(course.out / "totals.csv") if r["gradebook_id"] == student)


def test_generate_keeps_the_stubs_and_preview_opens_them(course):
    release = course.out / f"release/{LESSON}/{NAME}"
    release.unlink()
    open_page(course, "manage_assignments")
    press_button(course, "assign")
    assert release.read_bytes() == template_path("02").read_bytes()
    find_row(course, LESSON).locator("td.preview a").click()
    expect(course.page.locator(".jp-DirListing-item", has_text=NAME)).to_be_visible()
    expect(course.page.locator(".jp-BreadCrumbs")).to_contain_text("release")


def test_manual_grading_shows_the_answer_and_takes_a_mark(course):
    open_submission(course, ANN)
    answer = course.frame.locator(".nbgrader_cell", has_text=TEXT)
    expect(answer.locator("math")).to_be_visible()
    expect(answer.locator("img")).to_have_js_property("naturalWidth", 1)
    assert course.frame.evaluate("window.injected") is None
    expect(course.frame.get_by_text("lowers the loss")).to_be_visible()
    with closing(sqlite3.connect(course.out / "gradebook.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        fill_field(course, f"input#{ESSAY}", "1")
    expect(course.frame.get_by_text("Your last change was not saved")).to_be_visible()
    save_screenshot(course, "locked")
    open_submission(course, ANN)
    fill_field(course, f"input#{ESSAY}", "2.5")
    fill_field(course, f"#{ESSAY}_extra_credit", "1")
    fill_field(course, f"#{ESSAY}-comment", "Nearly there")
    save_screenshot(course, "marking")

    open_page(course, "manage_assignments")
    press_button(course, "generate-feedback")
    (page,) = course.out.glob(f"feedback/{ANN}/**/*.html")
    assert "18.5 of 20 points" in page.read_text()
    assert "Nearly there" in page.read_text()


def test_autograde_changes_nothing_and_a_review_is_cleared_by_its_checkbox(course):
    def get_provenance():
        results = (stored_results(course.out)[student, "02"] for student in (ANN, BOB))
        return [(r.student, r.file, r.marked_late, r.notes, r.work, r.verdicts) for r in results]

    expected = get_provenance()
    open_submission(course, BOB)
    expect(course.frame.locator(".alert-warning")).to_contain_text("The file is empty")
    save_screenshot(course, "review")
    with course.page.expect_response("**/flag"):
        course.frame.get_by_label("Reviewed").check()

    open_page(course, f"manage_submissions/{LESSON}")
    assert "no readable notebook" in press_button(course, "autograde", BOB)
    assert "broken.ipynb" in press_button(course, "autograde", ANN)
    assert get_provenance() == expected
    assert [read_totals(course, student)["open_reviews"] for student in (ANN, BOB)] == ["1", "0"]
    open_submission(course, BOB)
    expect(course.frame.get_by_label("Reviewed")).to_be_checked()

    open_page(course, f"manage_submissions/{LESSON}")
    assert "through your LMS" in press_button(course, "release-feedback", ANN, title="Error")


def test_an_assignment_goes_through_the_exchange_and_back(course):
    open_page(course, "manage_assignments")
    press_button(course, "release")
    directory = run_as_student(course, exchange.ExchangeFetchAssignment, "cy")
    (directory / NAME).rename(directory / "Copy.ipynb").write_text(json.dumps(solved()))
    run_as_student(course, exchange.ExchangeSubmit, "cy")
    press_button(course, "collect")
    press_button(course, "release")
    expect(find_row(course, LESSON).locator(".status")).to_have_text("draft")
    find_row(course, LESSON).locator(".num-submissions a").click()
    press_button(course, "autograde", "cy")
    expect(find_row(course, "cy").locator(".score")).to_have_text("17 / 20")

    with gradebook(course.out) as book:
        book.db.connection().exec_driver_sql("INSERT INTO advgrade_late_policy VALUES ('02', 10)")
        book.db.commit()
        due = book.find_submission(LESSON, "cy").timestamp - timedelta(hours=1)
    open_page(course, "manage_assignments")
    find_row(course, LESSON).locator("td.edit a").click()
    save_dialog(course, {".modal-duedate": f"{due:%Y-%m-%dT%H:%M}"})
    for path, row_text in (
        (f"manage_submissions/{LESSON}", "cy"),
        ("manage_students", "cy"),
        ("manage_students/cy", LESSON),
        (f"manage_students/cy/{LESSON}", LESSON),
    ):
        open_page(course, path)
        expect(find_row(course, row_text).locator(".score")).to_contain_text("15 / ")
    open_page(course, f"gradebook/{LESSON}/{LESSON}")
    expect(find_row(course, "cy").locator(".score")).to_contain_text("15 / 20")
    save_screenshot(course, "submissions")

    open_page(course, "manage_assignments")
    press_button(course, "release-feedback")
    run_as_student(course, exchange.ExchangeFetchFeedback, "cy")
    (page,) = directory.glob("feedback/*/Copy.html")
    assert "15 of 20 points" in page.read_text()
    assert read_totals(course, "cy")["total"] == "15"


def test_a_student_is_edited_and_another_lesson_is_added(course):
    open_page(course, "manage_students")
    find_row(course, BOB).locator("td.edit a").click()
    save_dialog(course, {".modal-first-name": "Bob", ".modal-last-name": "Beta"})
    expect(find_row(course, BOB)).to_contain_text("Beta, Bob")

    open_page(course, "manage_assignments")
    course.frame.get_by_role("link", name="Add new assignment...").click()
    save_dialog(course, {".name": "01_linear_fgsm"})
    press_button(course, "assign", "01_linear_fgsm")
    (release,) = course.out.glob("release/01_linear_fgsm/*")
    assert release.read_bytes() == template_path("01").read_bytes()
