"""`make site`: every lesson, with figures and search, and with no answer."""

import functools
import http.server
import threading

import pytest
from bs4 import BeautifulSoup

from advgrade import site as site_module
from advgrade.errors import Refused
from advgrade.masters import model_answers
from advgrade.site import write_site
from advlab.lessons import lesson_names
from support.browser import browser_page, needs_browser

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_site(folder)
    return folder


@pytest.mark.parametrize("lesson", list(lesson_names()))
def test_a_page_has_figures_and_formulas_but_no_answer(site, lesson):
    page = BeautifulSoup((site / f"{lesson_names()[lesson]}.html").read_bytes(), "html.parser")
    text = page.article.get_text()
    assert page.article.img
    assert all((site / image["src"]).exists() for image in page.article("img"))
    assert page.article.math
    assert "$" not in text
    assert not any(set("\\*&") & set(formula.get_text()) for formula in page.article("math"))
    lines = {line.strip() for line in text.splitlines()}
    for name, answer in model_answers(lesson).items():
        assert answer.splitlines()[-1].strip() not in lines, name


def test_a_demo_that_prints_a_hand_answer_shows_no_output(site):
    page = BeautifulSoup((site / "01_linear_fgsm.html").read_bytes(), "html.parser")
    assert "FGSM, in one step" in page.get_text()
    assert "z = -1.10" not in page.get_text()


def test_an_update_keeps_added_and_edited_files(tmp_path, monkeypatch):
    monkeypatch.setattr(site_module, "_build_files", lambda: {"index.html": b"1", "old.html": b"1"})
    (tmp_path / "CNAME").write_text("mine")
    write_site(tmp_path)
    (tmp_path / "index.html").write_text("mine")
    monkeypatch.setattr(site_module, "_build_files", lambda: {"index.html": b"2", "new.html": b"2"})
    write_site(tmp_path)
    actual = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert actual == {"CNAME": "mine", "index.html": "mine", "new.html": "2"}


def test_another_site_is_refused_and_left_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(site_module, "_build_files", lambda: {"a.html": b"1", "index.html": b"1"})
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(Refused, match=r"index\.html"):
        write_site(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


LIST_OVERFLOWING_FORMULAS = """() => {
    const limit = document.querySelector("article").getBoundingClientRect().right + 1;
    return [...document.querySelectorAll("math:not(table math)")]
        .filter(formula => formula.getBoundingClientRect().right > limit)
        .map(formula => formula.textContent);
}"""


class TestInABrowser:
    pytestmark = needs_browser

    def test_every_page_and_formula_fits_a_phone_in_the_bundled_font(self, site):
        with browser_page() as page:
            page.set_viewport_size({"width": 390, "height": 800})
            for name in lesson_names().values():
                page.goto((site / f"{name}.html").as_uri())
                fonts = page.evaluate("document.fonts.ready.then(f => [...f].map(x => x.status))")
                assert fonts == ["loaded"]
                assert page.evaluate(LIST_OVERFLOWING_FORMULAS) == [], name
                assert page.evaluate("document.documentElement.scrollWidth") <= 390, name

    def test_search_finds_a_lesson(self, site):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            with browser_page() as page:
                page.goto(f"http://127.0.0.1:{server.server_port}/index.html")
                page.get_by_placeholder("Search").press_sequentially("Clopper", delay=100)
                page.locator("a.md-search-result__link[href*='06_certificates']").first.click()
                page.wait_for_url("**/06_certificates.html*")
                assert "Certificates" in page.title()
            server.shutdown()
