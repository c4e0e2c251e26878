"""A learner's first minutes, in a real browser."""

import pytest
from playwright.sync_api import expect

from advlab.answers.template import load_template
from support.browser import browser_page, jupyter_server, needs_browser

pytestmark = needs_browser
expect.set_options(timeout=90_000)


class Lab:
    def __init__(self, page, url, token, lesson):
        self.page, self.template = page, load_template(lesson)
        self.url = f"{url}lab/tree/{self.template.name}.ipynb?token={token}&reset"
        self.open_notebook()
        self.run_all_cells()

    def open_notebook(self):
        self.page.goto(self.url)
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )

    def run_all_cells(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

    def cell(self, wanted):
        """Scrolls to the last cell with this id or text: JupyterLab draws only those in view."""
        index = max(i for i, c in enumerate(self.template.cells) if wanted in (c.key, c.source))
        self.page.evaluate(
            "i => { const n = jupyterapp.shell.currentWidget.content;"
            " n.activeCellIndex = i; return n.scrollToItem(i, 'start') }",
            index,
        )
        return self.page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    def answer(self, name, source):
        self.cell(f"{name}-answer").locator(".cm-content").click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(source)
        self.page.keyboard.press("Shift+Enter")
        self.page.keyboard.press("Shift+Enter")
        return self.cell(name).locator(".advlab-panel")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learner")
    with jupyter_server(["advlab", "start"], folder, folder / "home") as address:
        yield address


def test_a_wrong_answer_is_named_and_a_fixed_one_passes(server, tmp_path):
    with browser_page() as page:
        lab = Lab(page, *server, "02")
        expect(lab.cell("fgsm").locator(".advlab-panel")).to_contain_text("not attempted")
        step = "def fgsm(grad, X, y, eps):\n    return X {} eps * np.sign(grad(X, y))"
        expect(lab.answer("fgsm", step.format("-"))).to_contain_text("lowers the loss")
        page.screenshot(path=tmp_path / "wrong.png")
        expect(lab.answer("fgsm", step.format("+"))).to_contain_text("passed (2 of 2 points)")


@pytest.mark.parametrize(
    ("lesson", "call"),
    [("01", "dimension_simulator()"), ("02", "attack_simulator()"), ("07", "neuron_simulator()")],
)
def test_a_slider_redraws_the_simulator(server, tmp_path, lesson, call):
    with browser_page() as page:
        simulator = Lab(page, *server, lesson).cell(call)
        picture = simulator.locator("img.widget-image")
        before = picture.screenshot()
        source = picture.get_attribute("src")
        simulator.locator(".noUi-base").first.click(position={"x": 100, "y": 1})
        expect(picture).not_to_have_attribute("src", source)
        page.wait_for_function("[...document.images].every(image => image.complete)")
        assert picture.screenshot() != before
        expect(simulator.locator(".advlab-static")).to_be_hidden()
        page.screenshot(path=tmp_path / "moved.png")


def test_a_reopened_lesson_shows_the_simulators_image(server, tmp_path):
    with browser_page() as page:
        lab = Lab(page, *server, "01")
        expect(lab.cell("dimension_simulator()").locator("img.widget-image")).to_be_visible()
        expect(lab.cell("progress()")).to_contain_text("checks pass")
        page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")

        lab.open_notebook()
        simulator = lab.cell("dimension_simulator()")
        expect(simulator.get_by_text("model not found")).to_be_attached()
        expect(simulator.get_by_text("model not found")).to_be_hidden()
        expect(simulator.locator(".advlab-static img")).to_be_visible()
        page.screenshot(path=tmp_path / "reopened.png")

        lab.run_all_cells()
        expect(lab.cell("dimension_simulator()").locator("img.widget-image")).to_be_visible()
        expect(simulator.locator(".advlab-static")).to_be_hidden()
