"""Renders untrusted Markdown, with LaTeX and embedded images, as self-contained HTML."""

import re
from functools import cache
from urllib.parse import unquote

import turbohtml
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from turbohtml.clean import Policy, Sanitizer

from advgrade.mathml import render_formula
from advlab.answers.images import DATA_URI

# Longer text is shown unformatted: the parser takes quadratic time on some input.
MAX_MARKDOWN_CHARACTERS = 50_000

_HTML_TAGS = (
    "a b blockquote br center code dd del div dl dt em font h1 h2 h3 h4 h5 h6 hr i img kbd li mark "
    "ol p pre s small span strong sub sup table tbody td tfoot th thead tr u ul"
)
_MATHML_TAGS = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub "
    "msubsup msup mtable mtd mtext mtr munder munderover"
)
_MATHML_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form largeop linethickness lspace mathvariant "
    "maxsize minsize movablelimits rspace scriptlevel stretchy width"
)
_ATTRIBUTES = {
    "a": "href",
    "img": "src alt width",
    "ol": "start",
    "span": "class",
    "td": "colspan rowspan",
    "th": "colspan rowspan",
} | dict.fromkeys(_MATHML_TAGS.split(), _MATHML_ATTRIBUTES)
# Every attribute needs a value, so that "a<b and c>d" stays text.
_ALLOWED_TAG = re.compile(
    rf"""</?(?:{"|".join(_HTML_TAGS.split())})"""
    r"""(?:\s+[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'>]+))*\s*/?>""",
    re.IGNORECASE,
)
_CLASSES = frozenset({"formula", "formula-display", "formula-group", "missing-image"})


def render_markdown(text: str, keep_line_breaks: bool = False) -> Markup:
    """HTML that runs no script and fetches nothing. A tag that is not allowed is shown as text.

    The result is one `<div>` on one line, so a Markdown cell or MathJax does not interpret it
    again. `keep_line_breaks` is for text typed in a plain text field, such as a comment.
    """
    # The parser reads a character at a time, so it gets a short placeholder for each image.
    images: dict[str, str] = {}

    def replace_with_placeholder(match: re.Match[str]) -> str:
        placeholder = f"embedded-image-{len(images) + 1}"
        images[placeholder] = match[0]
        return placeholder

    text = DATA_URI.sub(replace_with_placeholder, text)
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        body = f"<pre>{escape(text)}</pre>"
    else:
        body = _create_parser(keep_line_breaks).render(text)
    body = _create_sanitizer().sanitize(_resolve_images(body, images)).strip()
    body = body.replace("\n", "&#10;")
    return Markup(f'<div class="markdown tex2jax_ignore mathjax_ignore">{body}</div>')


def _resolve_images(body: str, images: dict[str, str]) -> str:
    """Embed `images` at their placeholders, or at the end, and name every external image."""
    fragment = turbohtml.parse_fragment(body)
    for element in fragment.select("img"):
        source = str(element.attrs.get("src") or "").strip()
        if source in images:
            element.attrs["src"] = images[source]
        elif not source.startswith("data:image/"):
            name = unquote(source.removeprefix("attachment:"))[:200]
            notice = turbohtml.Text(f"[Image not embedded: {name}]")
            element.replace_with(turbohtml.Element("span", {"class": "missing-image"}, [notice]))
    displayed = {element.attrs["src"] for element in fragment.select("img")}
    remaining = (f'<p><img src="{uri}"></p>' for uri in images.values() if uri not in displayed)
    return fragment.inner_html + "".join(remaining)


@cache
def _create_parser(keep_line_breaks: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": keep_line_breaks})
    parser.enable(["table", "strikethrough"]).disable("html_block").use(amsmath_plugin)
    parser.add_render_rule(
        "html_inline",
        lambda _, tokens, index, *__: (
            tag if _ALLOWED_TAG.fullmatch(tag := tokens[index].content) else str(escape(tag))
        ),
    )
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_digits=False,
        allow_blank_lines=False,
        double_inline=True,
    )
    for rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(
            rule,
            lambda _, tokens, index, *__: render_formula(
                tokens[index].content, is_display=tokens[index].type != "math_inline"
            ),
        )
    # The sanitizer checks URLs. The parser's own check would hide a `file:` image's notice.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


@cache
def _create_sanitizer() -> Sanitizer:
    policy = Policy(
        tags=frozenset(f"{_HTML_TAGS} {_MATHML_TAGS}".split()),
        attributes={tag: frozenset(names.split()) for tag, names in _ATTRIBUTES.items()},
        attribute_values={"span": {"class": _CLASSES}},
        attribute_predicate=lambda _, name, value: (
            name != "href" or value.lower().startswith(("http://", "https://", "mailto:"))
        ),
        url_schemes=frozenset({"http", "https", "mailto", "data"}),
        allow_relative_urls=False,
        add_link_rel=frozenset({"noopener", "noreferrer"}),
    )
    return Sanitizer(policy)
