"""Untrusted Markdown is rendered whole, and inert."""

import json

import pytest
from bs4 import BeautifulSoup

from advgrade.markup import MAX_MARKDOWN_CHARACTERS, render_markdown
from advlab.answers.cells import MAX_SOURCE_CHARACTERS, read_cells
from advlab.answers.images import is_same_work

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
PNG_URI = f"data:image/png;base64,{PNG}"


def parse_rendered(text, **options):
    return BeautifulSoup(render_markdown(text, **options), "html.parser")


def read_source(source, name="proof.png", data=PNG):
    cell = {"cell_type": "markdown", "source": source, "attachments": {name: {"image/png": data}}}
    return read_cells(json.dumps({"cells": [cell]}).encode(), "lab.ipynb")[0].source


def test_markdown_and_latex_are_rendered():
    page = parse_rendered("**Bound**: $\\varepsilon_1 < x_2$\n\n- one\n\n$$\\sqrt{2}$$")
    assert page.strong.text == "Bound"
    assert page.li.text == "one"
    assert page.math.text == "ε1<x2"
    assert page.msqrt.text == "2"


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d",
        "<!-- never closed",
        "<script>alert(1)</script>",
        "<style>body { display: none }</style>",
        "List<int> costs $5 or $10",
        "<iframe src=lab.html>",
    ],
)
def test_text_that_resembles_markup_stays_text(text):
    page = parse_rendered(text)
    assert page.text == text
    assert [element.name for element in page()] == ["div", "p"]


@pytest.mark.parametrize(
    "text",
    [
        "[link](javascript:alert(1)) [link](data:text/html,x) [link](/api/shutdown)",
        '<b onclick="alert(1)" style="position:fixed" id="falling_curve">x</b>',
        "$\\href{javascript:alert(1)}{x} \\text{<img src=x onerror=alert(1)>}$",
        "</div>\n\n```\n\n[link](javascript:alert(1))\n\n```",
    ],
)
def test_rendered_html_is_one_inert_block(text):
    page = parse_rendered(text)
    assert "\n" not in render_markdown(text)
    assert len(page.contents) == 1
    attributes = {name for element in page.div() for name in element.attrs}
    assert attributes <= {"class", "form", "stretchy"}


@pytest.mark.parametrize("latex", [r"\frac{", r"\def\a{\a\a}\a", "x+" * 2000, "(a+" * 600], ids=len)
def test_invalid_or_unbounded_latex_is_shown_as_typed(latex):
    assert parse_rendered(f"${latex}$").code.text == latex


def test_a_starred_operator_has_its_limit_below_and_no_star():
    limits = parse_rendered(r"$$\operatorname*{arg\,max}_{k} p$$").munder
    assert [child.text for child in limits.children] == ["argmax", "k"]


def test_a_comment_keeps_its_line_breaks():
    assert parse_rendered("one\ntwo", keep_line_breaks=True).br


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("![](attachment:proof.png)", "proof.png"),
        ('![proof](attachment:proof.png "Title")', "proof.png"),
        ("![proof](attachment:my%20proof.png)", "my proof.png"),
        ("![proof](attachment:my proof (1).png)", "my proof (1).png"),
        ("![proof](<attachment:my proof.png>)", "my proof.png"),
        ("<img src='attachment:prüfung.png' width=200>", "prüfung.png"),
        ("<img src=attachment:proof.png width=200>", "proof.png"),
        ("![proof][1]\n\n[1]: attachment:proof.png", "proof.png"),
        ("[a link, not an image](attachment:proof.png)", "proof.png"),
        (f"![pasted]({PNG_URI})", "unused.png"),
        (f'<center>\n<img src="{PNG_URI}"/>\n</center>', "unused.png"),
        (f"![pasted]({PNG_URI})" + " long" * MAX_MARKDOWN_CHARACTERS, "unused.png"),
    ],
    ids=lambda value: value[:40],
)
def test_an_embedded_image_is_displayed(source, name):
    (image,) = parse_rendered(read_source(source, name))("img")
    assert image["src"].startswith("data:image/png;")
    assert image["src"].endswith(PNG)


@pytest.mark.parametrize("uri", ["plot.png", "https://example.org/a.png", "file:///home/a.png"])
@pytest.mark.parametrize("pattern", ["![]({})", '<img src="{}">'])
def test_an_external_image_is_named_and_not_loaded(pattern, uri):
    page = parse_rendered(pattern.format(uri))
    assert page.text == f"[Image not embedded: {uri}]"
    assert not page.img


def test_image_data_does_not_count_towards_the_text_limit():
    data = "A" * 2 * MAX_SOURCE_CHARACTERS
    assert data in render_markdown(read_source("![](attachment:proof.png)", data=data))


def test_repeated_references_do_not_multiply_an_attachment():
    assert read_source("![](attachment:proof.png)" * 1000).count(PNG) == 3


def test_an_answer_stored_without_image_data_is_unchanged():
    source = "See ![](attachment:my%20proof.png) and ![]({})"
    current = read_source(source.format(PNG_URI), "my proof.png")
    assert current.count(PNG) == 2
    assert is_same_work(source.format("pasted-image"), current)
    assert not is_same_work(source.format("pasted-image").replace("See", "Not"), current)
    assert not is_same_work(current.replace(PNG, "AAAA"), current)
