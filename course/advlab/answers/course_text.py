"""Tells the course's text, in any edition, from a learner's.

The current edition is the template. Of earlier ones, `RETIRED_TEXT` holds a digest of each line
that has since been removed. Text that someone else reworded is recognised by similarity.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from advlab.answers.cells import Cell
from advlab.answers.images import strip_image_data
from advlab.answers.template import TEXT_STUB

RETIRED_TEXT = Path(__file__).with_name("retired_text.json")
EXERCISE_HEADING = re.compile(r"\s*#+ Exercise (?P<number>\d+): (?P<title>.*)")
_HEADER_LINE = re.compile(r"#+ Exercise \d+: .*|\*[\d.]+ [^★]*★.*")
# The ids that `advgrade build` gives. Editors use UUIDs, or 8 or 12 characters.
_COURSE_ID = re.compile(r"[0-9a-f]{10}|\w+-task")
# The fractions of its word trigrams that a text shares with one that it copies, or rewords.
_MIN_COPY_OVERLAP = 0.5
_MIN_REWORDING_OVERLAP = 0.3
_MIN_ADDED_CHARACTERS = 15


class CourseText:
    """The text of one lesson, given as the `cells` of its current edition."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._keys = {cell.key for cell in cells}
        self._last_cell = cells[-1]
        self._lines = {line for cell in cells for line in _list_lines(cell.source)}
        self._trigrams = _compute_trigrams(" ".join(c.source for c in cells if c.kind != "code"))

    def has_cell(self, cell: Cell) -> bool:
        """Whether `cell` came with the lesson, by its id or by most of its text."""
        if cell.key in self._keys or _COURSE_ID.fullmatch(cell.key) or "nbgrader" in cell.metadata:
            return True
        text = cell.source.replace(TEXT_STUB, "").strip()
        return 2 * len(self.remove_lines(text)) < len(text) or (
            _measure_overlap(text, self._trigrams) > _MIN_COPY_OVERLAP
        )

    def has_unknown_ending(self, cells: Sequence[Cell]) -> bool:
        """Whether `cells` are a lesson whose closing text could be mistaken for a learner's."""
        trigrams = _compute_trigrams(self._last_cell.source)
        return any(EXERCISE_HEADING.match(cell.source) for cell in cells) and not any(
            _COURSE_ID.fullmatch(cell.key)
            or cell.source == self._last_cell.source
            or _measure_overlap(cell.source, trigrams) > _MIN_COPY_OVERLAP
            for cell in reversed(cells)
        )

    def remove_lines(self, text: str) -> str:
        """`text` without the paragraphs and lines of any edition."""
        paragraphs = (
            "\n".join(line for line in paragraph.split("\n") if not self._has_line(line))
            for paragraph in _split_paragraphs(text.replace(TEXT_STUB, ""))
        )
        return "\n\n".join(paragraph for paragraph in paragraphs if re.search(r"\w", paragraph))

    def remove_question(self, text: str, question: Cell) -> str:
        """What a learner added to `text`, a cell that holds some edition of `question`."""
        question_lines = _list_lines(question.source)
        course_lines = [line for line in _list_lines(text) if self._has_line(line)]
        is_published = all(line in text for line in question_lines) or (
            _compute_digest("\n".join(course_lines)) in _load_retired_digests()
        )
        if not is_published and EXERCISE_HEADING.match(text):
            text = _get_text_after_rewording(text, question.source)
        added = self.remove_lines(text)
        # An answer may start on the question's own line, which then stays in `added`.
        quoted_length = sum(len(line) for line in question_lines if line in added)
        return added if len(added) - quoted_length >= _MIN_ADDED_CHARACTERS else ""

    def _has_line(self, line: str) -> bool:
        return any(
            normalized in self._lines or _compute_digest(normalized) in _load_retired_digests()
            for normalized in _list_lines(line)
        ) or bool(_HEADER_LINE.fullmatch(line.strip()))


@lru_cache(maxsize=32)
def load_course_text(cells: tuple[Cell, ...]) -> CourseText:
    return CourseText(cells)


def is_question(cell: Cell, question: Cell) -> bool:
    """Whether `cell` holds `question` or a part of it, in any edition."""
    if cell.key == question.key:
        return True
    if cell.kind == "code" or _COURSE_ID.fullmatch(cell.key) or "nbgrader" in cell.metadata:
        return False
    heading, expected = EXERCISE_HEADING.match(cell.source), EXERCISE_HEADING.match(question.source)
    if heading and expected and heading["title"].strip() == expected["title"]:
        return True
    if heading and _compute_digest(question.key + heading["title"]) in _load_retired_digests():
        return True
    body = "\n".join(_list_lines(cell.source))
    return _measure_overlap(body, _compute_trigrams(question.source)) > _MIN_REWORDING_OVERLAP


def record_retired_text(previous: Sequence[Cell], current: Sequence[Cell]) -> None:
    """Add to `RETIRED_TEXT` what a lesson's `previous` edition had and its `current` one lacks."""
    retired = set(_generate_digests(previous)) - set(_generate_digests(current))
    if not retired <= _load_retired_digests():
        digests = sorted(retired | _load_retired_digests())
        RETIRED_TEXT.write_text(json.dumps(digests, indent=0) + "\n", encoding="utf-8")
        _load_retired_digests.cache_clear()


def _generate_digests(cells: Sequence[Cell]) -> Iterator[str]:
    for cell in cells:
        lines = _list_lines(cell.source) if cell.kind != "code" else []
        yield from map(_compute_digest, lines)
        if heading := EXERCISE_HEADING.match(cell.source):
            yield _compute_digest("\n".join(lines))
            yield _compute_digest(cell.key + heading["title"])


@cache
def _load_retired_digests() -> frozenset[str]:
    return frozenset(json.loads(RETIRED_TEXT.read_bytes()))


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _get_text_after_rewording(text: str, question: str) -> str:
    """The paragraphs of `text` after those that correspond to the paragraphs of `question`."""
    last_line = question.strip().rpartition("\n")[2]
    paragraphs = _split_paragraphs(text.replace(last_line, f"{last_line}\n\n"))
    expected = [_compute_trigrams(paragraph) for paragraph in _split_paragraphs(question)]
    matches = (
        (expected_index, index)
        for expected_index, trigrams in enumerate(expected)
        for index, paragraph in enumerate(paragraphs)
        if _measure_overlap(paragraph, trigrams) > _MIN_REWORDING_OVERLAP
    )
    # Past the last match, each paragraph of the question is taken to have been rewritten.
    expected_index, index = max(matches, default=(0, 0))
    return "\n\n".join(paragraphs[index + len(expected) - expected_index :])


def _list_lines(text: str) -> list[str]:
    """The lines with words, less headers and the characters that a script export adds."""
    lines = (line for line in text.split("\n") if not _HEADER_LINE.fullmatch(line.strip()))
    return [line.strip("#\"' \t") for line in lines if re.search(r"\w", line)]


def _split_paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text.strip())


def _compute_trigrams(text: str) -> set[tuple[str, str, str]]:
    words = re.findall(r"\w+", strip_image_data(text).lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def _measure_overlap(text: str, trigrams: set[tuple[str, str, str]]) -> float:
    """The fraction of the trigrams of `text` that are in `trigrams`. A short text scores low."""
    own = _compute_trigrams(text)
    return len(own & trigrams) / max(len(own), 8)
