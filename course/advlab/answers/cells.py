"""Reads a saved notebook, or a `.py` export of one, into cells."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from advlab.answers.images import embed_attachments, strip_image_data

MAX_FILE_BYTES = 200 * 2**20
MAX_SOURCE_CHARACTERS = 1_000_000
MAX_CELLS = 5_000

_SCRIPT_CELL_MARK = re.compile(r"^# (?:In\[.*\]:|%%.*)$", re.MULTILINE)
_SCRIPT_PROSE = re.compile(r'^r?"""(.*?)"""$|((?:^#[^\n]*\n?)+)', re.MULTILINE | re.DOTALL)
_COMMENT_PREFIX = re.compile(r"^# ?", re.MULTILINE)


class Unreadable(Exception):
    """A file that holds no answers to grade. The message names the cause."""


@dataclass(frozen=True)
class Cell:
    """`key` is the cell's nbgrader id, else its notebook id, else empty.

    The `source` of a text cell holds its images as data URIs.
    """

    kind: str
    source: str
    key: str = ""
    metadata: dict[str, Any] = field(default_factory=dict, compare=False)


def read_cells(data: bytes, filename: str) -> list[Cell]:
    if not data.strip():
        raise Unreadable("The file is empty.")
    if len(data) > MAX_FILE_BYTES:
        raise Unreadable(f"The file is over the limit of {MAX_FILE_BYTES // 2**20} MB.")
    cells = _script(data) if filename.lower().endswith(".py") else _notebook(data)
    if len(cells) > MAX_CELLS:
        raise Unreadable(f"The notebook has more than {MAX_CELLS:,} cells.")
    if sum(len(strip_image_data(cell.source)) for cell in cells) > MAX_SOURCE_CHARACTERS:
        raise Unreadable(f"The code and text exceed {MAX_SOURCE_CHARACTERS:,} characters.")
    return cells


def _notebook(data: bytes) -> list[Cell]:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Unreadable(_not_json(data, error)) from None
    if not isinstance(document, dict) or not isinstance(document.get("cells"), list):
        raise Unreadable("The file is JSON but not a Jupyter notebook: it has no list of cells.")
    return [_parse_cell(cell) for cell in document["cells"] if isinstance(cell, dict)]


def _not_json(data: bytes, error: Exception) -> str:
    start = data[:200].lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith(b"<"):
        return "The file is an HTML page, not a notebook. Download the .ipynb file itself."
    if start.startswith(b"%PDF"):
        return "The file is a PDF, not a notebook. Download the .ipynb file itself."
    if not start.startswith(b"{"):
        return "The file is not a Jupyter notebook."
    if isinstance(error, UnicodeDecodeError) and error.end < len(error.object):
        return "The notebook is not UTF-8 text: an editor saved it in another encoding."
    if b"\n<<<<<<< " in data:
        return "The notebook holds unresolved git merge conflicts."
    return f"The notebook is cut short or damaged ({error})."


def _parse_cell(raw: dict[str, Any]) -> Cell:
    source = raw.get("source") or ""
    source = "".join(map(str, source)) if isinstance(source, list) else str(source)
    metadata = _mapping(raw.get("metadata"))
    key = _mapping(metadata.get("nbgrader")).get("grade_id") or raw.get("id") or ""
    kind, source = str(raw.get("cell_type")), _normalize_text(source)
    if kind == "code":
        source = strip_image_data(source)
    else:
        source = embed_attachments(source, _mapping(raw.get("attachments")))
    return Cell(kind, source, str(key), metadata)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _normalize_text(source: str) -> str:
    source = re.sub(r"\r\n?", "\n", source)
    return source.encode(errors="replace").decode()  # JSON allows lone surrogates; UTF-8 does not


def _script(data: bytes) -> list[Cell]:
    """An export keeps prose only as comments and strings: they are gathered in one last cell."""
    try:
        text = _normalize_text(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Unreadable("The script is not UTF-8 text.") from None
    pieces = _SCRIPT_CELL_MARK.split(text)
    blocks = _SCRIPT_PROSE.findall("".join(pieces))
    prose = "\n\n".join(string or _COMMENT_PREFIX.sub("", comment) for string, comment in blocks)
    code = [Cell("code", strip_image_data(piece.strip("\n"))) for piece in pieces]
    return [*code, Cell("comments", prose)]
