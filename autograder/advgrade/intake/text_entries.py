"""Reads what a student typed or linked in the LMS's own form, which arrives as an HTML page."""

from html.parser import HTMLParser
from itertools import groupby

_MAX_HTML_BYTES = 2**20
_MAX_QUOTED_CHARACTERS = 2_000
# Canvas puts the assignment's and the student's names in `title` and `h1`.
_OMITTED_ELEMENTS = ("title", "h1", "style", "script")


def read_text_entry(data: bytes) -> str:
    """The page's text with its link targets, on one line. A redirect page gives only its URL."""
    parser = _TextEntryParser()
    parser.feed(data[:_MAX_HTML_BYTES].decode(errors="replace"))
    parser.close()
    text = parser.redirect_url or " ".join(text for text, _ in groupby(parser.fragments))
    text = " ".join(text.split())
    return text[:_MAX_QUOTED_CHARACTERS] + "…" * (len(text) > _MAX_QUOTED_CHARACTERS)


class _TextEntryParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[str] = []
        self.redirect_url = ""
        self._is_omitted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self._is_omitted = tag in _OMITTED_ELEMENTS
        if attributes.get("http-equiv", "").lower() == "refresh":
            self.redirect_url = attributes.get("content", "").partition("=")[2]
        elif tag == "a":
            self.fragments.append(attributes.get("href", ""))
        elif tag == "img":
            self.fragments.append("[image]")

    def handle_endtag(self, tag: str) -> None:
        self._is_omitted = False

    def handle_data(self, data: str) -> None:
        if not self._is_omitted:
            self.fragments.append(data)
