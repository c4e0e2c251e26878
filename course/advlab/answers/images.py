"""Keeps a text cell's images inside its Markdown, as data URIs."""

import base64
import re
from collections import Counter
from typing import Any
from urllib.parse import quote, unquote

# Each use of an attachment copies its data, so the number of copies needs a bound.
_MAX_ATTACHMENT_COPIES = 3
DATA_URI = re.compile(r"data:image/[\w+.-]+(?:;name=(?P<name>[\w%.~-]+))?;base64,[\w+/=]+")
# A name runs to its closing delimiter, and may hold spaces and one level of parentheses.
_ATTACHMENT_URI = re.compile(
    r"""(?<=["'<])attachment:(?P<quoted>[^"'>\n]{1,255})"""
    r"""|attachment:(?P<bare>(?:(?! ["']| \w+=|/?>)[^()\n]|\([^()\n]{0,64}\)){1,255})"""
)


def embed_attachments(source: str, attachments: dict[str, Any]) -> str:
    """`source` with a data URI in place of each `attachment:NAME` that `attachments` holds."""
    images = {unquote(name): _encode_image(bundle) for name, bundle in attachments.items()}
    copy_counts: Counter[str] = Counter()

    def replace_uri(match: re.Match[str]) -> str:
        reference = match["quoted"] or match["bare"]
        name = unquote(reference).strip()
        copy_counts[name] += 1
        if not (image := images.get(name)) or copy_counts[name] > _MAX_ATTACHMENT_COPIES:
            return match[0]
        media_type, data = image
        return f"data:{media_type};name={quote(reference, safe='')};base64,{data}"

    return _ATTACHMENT_URI.sub(replace_uri, source) if images else source


def _encode_image(bundle: Any) -> tuple[str, str] | None:
    """The media type and base64 data of the first image in a MIME bundle."""
    for media_type, value in bundle.items() if isinstance(bundle, dict) else ():
        if re.fullmatch(r"image/[\w+.-]+", media_type):
            data = "".join(map(str, value)) if isinstance(value, list) else str(value)
            if "<" in data:  # SVG may be stored as text
                data = base64.b64encode(data.encode(errors="replace")).decode()
            return media_type, "".join(data.split())
    return None


def strip_image_data(text: str) -> str:
    """`text` with each data URI reduced to `attachment:NAME`, or to `pasted-image`."""
    return DATA_URI.sub(
        lambda match: f"attachment:{unquote(match['name'])}" if match["name"] else "pasted-image",
        text,
    )


def is_same_work(stored: str | None, current: str) -> bool:
    """Whether an answer is unchanged, given how version 0.1.0 stored it.

    That version dropped image data, then cells that this made equal, and some lines with no word.
    """
    if stored is None:
        return False
    stored_lines, stripped = _list_worded_lines(stored), strip_image_data(current)
    return stored_lines == _list_worded_lines(current) or (
        stripped != current
        and list(dict.fromkeys(stored_lines)) == list(dict.fromkeys(_list_worded_lines(stripped)))
    )


def _list_worded_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if re.search(r"\w", line)]
