"""Converts LaTeX to MathML, which browsers draw without a script.

Browsers do not break a `<math>` element across lines, so a long formula becomes several.
"""

import base64
import html
import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

ASSETS = Path(__file__).with_name("assets")
FONT_LICENSE = ASSETS / "STIX-LICENSE.txt"
MAX_FORMULA_CHARACTERS = 2_000
# A run of nodes with at most this many characters fits a phone's screen.
_MAX_UNBROKEN_CHARACTERS = 16
_RELATIONS = frozenset("=<>≤≥≠≈∈∼←→⟹⇒")
_BINARY_OPERATORS = frozenset("+−±×·⋅⊙")
_OPENING, _CLOSING = frozenset("([{⌊⌈⟨"), frozenset(")]}⌋⌉⟩")
_UNSPACED = frozenset("‖|∇∂/.")
_ACCENTS = {"^": "\u02c6", "~": "\u02dc", "¯": "¯"}
_SCRIPTED_TAGS = ("msub", "msup", "msubsup", "munder")
_FUNCTION_NAME = re.compile(r"[a-zA-Z][a-zA-Z ]+")
_OPERATOR_NAME = re.compile(r"\\operatorname\*?\s*\{([^{}]*)\}")


@cache
def load_formula_css() -> str:
    """The style sheet for formulas, with the font that draws roots and tall brackets."""
    font = base64.b64encode((ASSETS / "stix-two-math.woff2").read_bytes()).decode()
    return (
        "/* A subset of STIX Two Math. Copyright 2001-2021 The STIX Fonts Project Authors. "
        "SIL Open Font License 1.1. */\n"
        f'@font-face {{ font-family: "Course Math"; src: url(data:font/woff2;base64,{font}); }}\n'
        + (ASSETS / "formulas.css").read_text(encoding="utf-8")
    )


def render_formula(latex: str, is_display: bool) -> str:
    """HTML for one formula. LaTeX that cannot be converted is returned as code."""
    source = f"<code>{html.escape(latex)}</code>"
    if len(latex) > MAX_FORMULA_CHARACTERS or re.search(r"\\(def|(re)?newcommand)\b", latex):
        return source  # a macro can expand exponentially
    display = "block" if is_display else "inline"
    try:
        (row,) = convert_to_element(_rewrite_latex(latex), display=display)
        for element in row.iter():
            element.text = html.unescape(element.text or "")
        for element in row.iter():
            _adjust_children(element, is_display)
        body = _render_nodes(list(row), is_display)
    except Exception:  # latex2mathml's errors share no base class; deep nesting is a RecursionError
        return source
    return f'<span class="{"formula-display" if is_display else "formula"}">{body}</span>'


def _rewrite_latex(latex: str) -> str:
    """`latex` without the commands that latex2mathml converts wrongly."""
    latex = re.sub(r"\\arg(?![a-zA-Z])", r"\\operatorname{arg}", " ".join(latex.split()))
    latex = re.sub(r"\\sim(?![a-zA-Z])", " ∼ ", latex).replace("{aligned}", "{align*}")
    return _OPERATOR_NAME.sub(
        lambda match: rf"\operatorname{{{re.sub(r'\\[,;: ]', ' ', match[1])}}}", latex
    )


def _get_base(node: Element) -> Element:
    return node[0] if node.tag in _SCRIPTED_TAGS and len(node) else node


def _adjust_children(parent: Element, is_display: bool) -> None:
    """Give operators TeX's spacing, and make it independent of where the formula is split."""
    if parent.tag == "mover" and len(parent) == 2 and parent[1].text in _ACCENTS:
        parent.set("accent", "true")
        parent[1].text = _ACCENTS[parent[1].text]
    if parent.tag == "msup" and parent[-1].text in ("′", "″"):
        parent.tag = "mrow"  # the font's primes are already small and raised
    if parent.tag not in ("mrow", "mtd", "mstyle", "msqrt"):
        return
    symbols = ["(", *(_get_base(node).text or "" for node in parent), ")"]
    for node, previous, symbol, following in zip(
        parent, symbols, symbols[1:], symbols[2:], strict=False
    ):
        base = _get_base(node)
        is_first_operand = previous in _OPENING | _RELATIONS | _BINARY_OPERATORS | {","}
        if base.tag in ("mo", "mi") and _FUNCTION_NAME.fullmatch(symbol):
            base.tag = "mo"
            is_spaced = is_first_operand or _FUNCTION_NAME.fullmatch(previous)
            base.set("lspace", "0" if is_spaced else "0.17em")
            base.set("rspace", "0" if following in _OPENING and node is base else "0.17em")
            if is_display and node.tag == "msub" and symbol.endswith(("max", "min")):
                node.tag = "munder"
        elif symbol in _RELATIONS:
            base.tag = "mo"
        elif base.tag == "mo" and (symbol in _UNSPACED or len(parent) == 1):  # as in 10{,}000
            base.attrib |= {"lspace": "0", "rspace": "0"}
            if "minsize" not in base.attrib:
                base.attrib.setdefault("stretchy", "false")
        elif symbol in _BINARY_OPERATORS:
            base.tag = "mo"
            base.set("form", "prefix" if is_first_operand else "infix")


def _render_nodes(nodes: Sequence[Element], is_display: bool) -> str:
    """`nodes` as nested groups, so that a line breaks at the loosest operator that suffices."""
    length = sum(len(text) for node in nodes for text in node.itertext())
    priorities = _compute_break_priorities(nodes)
    if length <= _MAX_UNBROKEN_CHARACTERS or not priorities:
        math = Element("math", {"displaystyle": "true"} if is_display else {})
        math.extend(nodes)
        return tostring(math, encoding="unicode")
    best = min(priorities.values())
    starts = [0, *(index for index, priority in priorities.items() if priority == best)]
    return "".join(
        f'<span class="formula-group">{_render_nodes(nodes[start:stop], is_display)}</span>'
        for start, stop in zip(starts, [*starts[1:], len(nodes)], strict=True)
    )


def _compute_break_priorities(nodes: Sequence[Element]) -> dict[int, tuple[int, int]]:
    """For each index at which a line may start: its bracket depth, and a rank. Lower is better."""
    priorities, depth = {}, 0
    for index, (previous, node) in enumerate(pairwise(nodes), start=1):
        symbol = _get_base(previous).text
        depth += (symbol in _OPENING) - (symbol in _CLOSING)
        if previous.get("width") in ("1em", "2em") or previous.get("linebreak"):
            priorities[index] = (depth, 0)
        elif node.tag == "mo" and node.text in _RELATIONS:
            priorities[index] = (depth, 1)
        elif node.get("form") == "infix":
            priorities[index] = (depth, 2)
        elif (symbol == "," or previous.tag == "mspace") and node.tag != "mspace":
            priorities[index] = (depth, 3)
    return priorities
