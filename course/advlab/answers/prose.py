"""Finds the answer to a written question, wherever the learner typed it.

In order: the answer cell and new cells below the question; then, as a guess, text added to the
question's cell, and cells elsewhere that give some evidence of being the answer.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from advlab.answers.cells import Cell
from advlab.answers.course_text import EXERCISE_HEADING, is_question, load_course_text
from advlab.answers.images import DATA_URI
from advlab.answers.statements import parse_cell
from advlab.answers.template import TEXT_STUB, Slot, Template, task_key

# JupyterLab's, Notebook's and VS Code's, and Colab's.
_EDITOR_ID = re.compile(r"[0-9a-f-]{36}|[0-9a-f]{8}|[\w-]{12}")
_ANSWER_LABEL = re.compile(r"[#*_ ]*(my )?(written )?answer[*_ ]*[:\n]", re.IGNORECASE)
_RETYPED_CODE = re.compile(r"%%|!\w|def \w+\(|\n*    \w")
# With more unidentified text cells than this, they are notes or an unknown edition's prose.
_MAX_CANDIDATE_CELLS = 3
_MIN_ANSWER_WORDS = 20
_MIN_QUESTION_TERMS = 4


@dataclass
class _Candidates:
    """The learner's text, by location. `trailing` is the part of `stray` after every exercise."""

    has_course_ids: bool
    exercise_number: str
    answer: list[str] = field(default_factory=list)
    in_question: list[str] = field(default_factory=list)
    stray: list[str] = field(default_factory=list)
    trailing: list[str] = field(default_factory=list)
    has_answer_cell: bool = False


def written_answer(slot_id: str, cells: Sequence[Cell], template: Template) -> tuple[str, bool]:
    """The learner's text, and whether finding it took a guess."""
    slot = next(slot for slot in template.slots if slot.id == slot_id)
    question, course = template.by_key[task_key(slot_id)], load_course_text(template.cells)
    is_script = any(cell.kind == "comments" for cell in cells)
    if is_script:
        cells = list(_split_comments(cells, question))
    found = _collect_candidates(slot, cells, template)
    if not is_script and (text := _join_texts(found.answer)):
        return text, False

    if not (found.has_answer_cell or is_script) and len(found.stray) <= _MAX_CANDIDATE_CELLS:
        # The answer cell was moved and lost its id, unless this edition lacks the exercise.
        is_exercise_absent = found.has_course_ids and not found.in_question
        elsewhere = found.trailing if is_exercise_absent else found.stray
    else:
        may_be_course_text = (is_script and found.in_question) or course.has_unknown_ending(cells)
        trailing = set() if may_be_course_text else set(found.trailing)
        elsewhere = [
            text
            for text in found.stray
            if _has_label(text, slot, found.exercise_number)
            or (text in trailing and _resembles_answer(text, slot, question))
        ]
    text = _join_texts(found.in_question + found.answer) or _join_texts(elsewhere)
    return text, bool(text)


def _collect_candidates(slot: Slot, cells: Sequence[Cell], template: Template) -> _Candidates:
    question, course = template.by_key[task_key(slot.id)], load_course_text(template.cells)
    has_course_ids = any(cell.key in template.by_key for cell in cells)
    found = _Candidates(has_course_ids, _get_exercise_number(question.source))
    section = None  # "own" below the question, "other" below another exercise's
    for cell in cells:
        text = cell.source.replace(TEXT_STUB, "").strip()
        number = _get_exercise_number(text) if cell.kind != "code" else ""
        if cell.key == slot.id:
            found.answer.append(text)
            found.has_answer_cell = True
            section = section if text else "own"
        elif not text:
            found.has_answer_cell |= cell.kind != "code" and section != "other"
        elif cell.kind == "code" and section != "own":
            section = None
            if re.match(r"check\(|def ", text):
                found.trailing.clear()
        elif (section != "own" or course.has_cell(cell)) and is_question(cell, question):
            found.in_question.append(course.remove_question(text, question))
            found.exercise_number = number or found.exercise_number
            found.trailing.clear()
            section = "own"
        elif number and (number != found.exercise_number or not found.in_question):
            section = "other"
            if not found.in_question:
                found.trailing.clear()
        elif course.has_cell(cell):
            section = None
        elif section == "own" and cell.kind == "code":
            found.answer += [text] if _is_prose(text) else []
        elif section == "own" and (
            any(found.answer)
            or not _starts_new_topic(text, slot)
            or (has_course_ids and _EDITOR_ID.fullmatch(cell.key))
        ):
            found.answer.append(text)
        elif section != "other" and not _RETYPED_CODE.match(cell.source):
            section = None
            found.stray.append(course.remove_lines(text))
            found.trailing.append(found.stray[-1])
    return found


def _split_comments(cells: Sequence[Cell], question: Cell) -> Iterator[Cell]:
    """A script's prose as text cells: the question's section whole, the rest by paragraph."""
    comments = "\n\n".join(cell.source for cell in cells if cell.kind == "comments")
    for section in re.split(r"^(?=#{1,3} )", comments, flags=re.MULTILINE):
        if is_question(cell := Cell("markdown", section), question):
            yield cell
        else:
            yield from (Cell("markdown", paragraph) for paragraph in section.split("\n\n"))


def _get_exercise_number(text: str) -> str:
    return heading["number"] if (heading := EXERCISE_HEADING.match(text)) else ""


def _extract_terms(text: str) -> set[str]:
    """The words of five letters or more, which leaves out most function words."""
    return set(re.findall(r"[^\W\d_]{5,}", text.lower()))


def _starts_new_topic(text: str, slot: Slot) -> bool:
    """Whether `text` starts with a section heading, such as "## Summary", not about `slot`."""
    heading = re.match(r"#{1,2} (.*)", text)
    related = _extract_terms(f"answer answers exercise question response solution {slot.title}")
    return bool(heading and related.isdisjoint(_extract_terms(heading[1])))


def _has_label(text: str, slot: Slot, number: str) -> bool:
    """Whether `text` starts with the exercise's name, as in "My answer to exercise 10:"."""
    name = rf"(exercise|ex\.?|question|q) ?{number}|{slot.id}|{re.escape(slot.title)}"
    pattern = rf"[#*_` ]*((my )?(written )?answer (to|for) `?)?({name})[*_` ]*([:.)\n(–—-]|answer)"
    return bool(re.match(pattern, text, re.IGNORECASE))


def _resembles_answer(text: str, slot: Slot, question: Cell) -> bool:
    """Whether `text` is an image, says that it is an answer, or has the length and topic of one."""
    return bool(DATA_URI.search(text) or _ANSWER_LABEL.match(text)) or (
        len(text.split()) >= _MIN_ANSWER_WORDS
        and len(_extract_terms(text) & _extract_terms(question.source)) >= _MIN_QUESTION_TERMS
        and not _starts_new_topic(text, slot)
    )


def _is_prose(source: str) -> bool:
    """Whether a code cell holds text: bare, in comments or in a string. Code does not count."""
    if re.fullmatch(r"(?s)r?(\"\"\"|'''|\"|').*\1", source):
        return True
    statements = parse_cell(source) or parse_cell(re.sub(r"(?m)^#+ ?", "", source))
    return any(statement.kind == "broken" and not statement.binds for statement in statements)


def _join_texts(texts: list[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))
