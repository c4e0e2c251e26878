"""Feedback pages and the class report: their content, and how a browser shows them."""

import base64
import io

import pytest
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect

from advgrade.reports import pages
from support.browser import browser_page, jupyter_server, needs_browser
from support.marking import LESSON, mark
from support.submissions import (
    ESSAY,
    NAME,
    WRONG_FGSM,
    Graded,
    cell,
    inserted,
    position,
    solved,
    write_class,
)

LONG_WORD = "Wide" * 50
LONG_NAME = "Long" * 20
ANSWER = f"""\
The balls are **nested**, so $e(2) \\ge e(1)$. {LONG_WORD} `{LONG_WORD}`

$$\\lVert \\delta \\rVert_2 \\le \\sqrt{{d}} \\varepsilon{" + x_1" * 40}$$

![proof](attachment:proof.png) ![plot](https://example.org/plot.png)

|{" column |" * 20}
|{"---|" * 20}
"""


def encode_wide_image():
    buffer = io.BytesIO()
    Image.new("RGB", (2000, 200), "steelblue").save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages")
    notebook = solved(falling_curve=ANSWER, fgsm=f"{WRONG_FGSM}  # {LONG_WORD}")
    attachments = {"proof.png": {"image/png": encode_wide_image()}}
    notebook["cells"][position(notebook, ESSAY)]["attachments"] = attachments
    inserted(notebook, "fgsm-answer", cell("def fgsm(grad, X, y, eps):\n    return X"))
    empty_files = dict.fromkeys([f"empty/{NAME}", "empty/01_linear_fgsm.ipynb"], "")
    write_class(directory / "in", {LONG_NAME: notebook} | empty_files)
    Graded(directory / "in", directory / "out")
    mark(directory / "out", LONG_NAME, 2, f"*Good*, but $\\frac{{1}}{{2}}$ is wrong.\n{LONG_WORD}")
    return Graded(directory / "in", directory / "out")


def read_feedback(graded, student):
    path = graded.out / f"feedback/{student}/{LESSON}.html"
    return BeautifulSoup(path.read_bytes(), "html.parser").main


def test_feedback_has_the_question_the_answer_and_the_comment(graded):
    question, answer, comment = read_feedback(graded, LONG_NAME).select(".markdown")
    assert "FGSM" in question.text
    assert "hint" not in question.text
    assert answer.strong.text == "nested"
    assert answer.img["src"].endswith(encode_wide_image())
    assert "not embedded: https://example.org/plot.png" in answer.text
    assert (comment.em.text, comment.mfrac.text) == ("Good", "12")


def test_feedback_has_no_text_meant_for_staff(graded):
    assert "different definitions" in graded.notes(LONG_NAME)
    text = read_feedback(graded, LONG_NAME).text
    assert "different definitions" not in text
    assert "Rubric" not in text


def test_feedback_says_once_why_a_file_is_unreadable(graded):
    assert read_feedback(graded, "empty").text.count("The file is empty") == 1


def test_report_renders_the_rubric_and_lists_open_reviews(graded):
    report = BeautifulSoup((graded.out / "report.html").read_bytes(), "html.parser").main
    rubric = report.select(".markdown")[-1]
    assert rubric.strong.text.startswith("Rubric")
    assert rubric.math
    assert "$" not in rubric.text
    assert "different definitions" in report.select("table.students")[-2].text


def test_report_refers_to_the_feedback_page_for_a_large_answer(graded, monkeypatch):
    monkeypatch.setattr(pages, "MAX_REPORT_WORK_CHARACTERS", 2000)
    report = pages.render_class_report(graded.summary.standings, [])
    assert "<img" not in report
    assert "too large for this report" in report


def measure_overflow(page, selector=":root"):
    return page.locator(selector).evaluate("element => element.scrollWidth - element.clientWidth")


def visit_student(page):
    page.get_by_role("link", name=LONG_NAME).first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(LONG_NAME)
    assert page.locator(":popover-open img").evaluate("image => image.naturalWidth") == 2000
    assert measure_overflow(page, ":popover-open") == 0
    page.get_by_role("button", name="Class report").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Class report")


class TestInABrowser:
    pytestmark = needs_browser

    @pytest.mark.parametrize("width", [390, 1300])
    def test_pages_fit_the_screen_and_request_nothing(self, graded, tmp_path, width):
        with browser_page() as page:
            urls = []
            page.on("request", lambda request: urls.append(request.url))
            page.set_viewport_size({"width": width, "height": 800})
            paths = [graded.out / f"feedback/{LONG_NAME}/{LESSON}.html", graded.out / "report.html"]
            for path in paths:
                page.goto(path.as_uri())
                for summary in page.locator("summary").all():
                    summary.click()
                assert measure_overflow(page) == 0
                assert page.evaluate("document.fonts.ready.then(f => [...f][0].status)") == "loaded"
                page.screenshot(path=tmp_path / f"{path.stem}.png", full_page=True)
            visit_student(page)
            assert urls == [path.as_uri() for path in paths]

    def test_report_leads_to_a_student_inside_jupyterlab(self, graded, tmp_path):
        with (
            jupyter_server(["jupyterlab"], graded.out, tmp_path / "home") as (url, token),
            browser_page() as page,
        ):
            page.goto(f"{url}lab/tree/report.html?token={token}")
            frame = page.frame_locator(".jp-HTMLViewer iframe")
            frame.get_by_role("heading", name=LESSON).click()
            visit_student(frame)
            frame.get_by_role("link", name=LONG_NAME).first.click()
            page.screenshot(path=tmp_path / "jupyterlab.png")
