"""Matches graded students and groups with rows of the sheet. A doubtful match is a failure."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from advgrade.errors import Refused
from advgrade.intake.students import Student
from advgrade.lms.layouts import Layout, Person
from advgrade.lms.table import LEGACY_ENCODING, Table

_MIN_SHARED_WORD_LENGTH = 3


@dataclass
class Matching:
    """`rows` has several people for a Moodle group. `failures` says why a student has none.

    `renamed` lists the students whose id is in a row with another name.
    """

    rows: dict[Student, list[Person]] = field(default_factory=dict)
    failures: dict[Student, str] = field(default_factory=dict)
    renamed: list[Student] = field(default_factory=list)

    def add(self, student: Student, people: list[Person]) -> None:
        if len(people) == 1:
            self.rows[student] = people
        else:
            self.failures[student] = f"{len(people)} rows match" if people else "no row matches"

    def reject(self, student: Student, cause: str) -> None:
        self.rows.pop(student, None)
        self.failures[student] = cause


def match_students(students: Sequence[Student], table: Table, layout: Layout) -> Matching:
    matching = Matching()
    by_name = _index_people(layout.people, lambda person: map(_sort_words, _list_names(person)))
    for student in students:
        if student.lms != layout.lms:
            matching.add(student, by_name[_sort_words(student.base_name)])
    own_students = [student for student in students if student.lms == layout.lms]
    if layout.lms == "canvas":
        _match_canvas(own_students, layout, matching)
    else:
        _match_moodle(own_students, table, layout, matching)

    claimants = defaultdict(list)
    for student, people in matching.rows.items():
        for person in people:
            claimants[person].append(student)
    for person, rivals in claimants.items():
        for student in rivals if len(rivals) > 1 else ():
            matching.reject(student, f"{len(rivals)} submissions match {person.display_name}")
    return matching


def _match_canvas(students: Sequence[Student], layout: Layout, matching: Matching) -> None:
    by_id = _index_people(layout.people, lambda person: [person.lms_id])
    for student in students:
        matching.add(student, by_id[student.lms_id])
        if student in matching.rows and not _has_name(matching.rows[student][0], student):
            matching.renamed.append(student)


def _match_moodle(
    students: Sequence[Student], table: Table, layout: Layout, matching: Matching
) -> None:
    """A group's directory has the group's id, which can equal any participant's id."""
    by_id = _index_people(layout.people, lambda person: [person.lms_id])
    by_name = _index_people(layout.people, lambda person: [_sort_words(person.name)])
    groups = _index_people(
        layout.people,
        lambda person: (
            person.aliases
            if layout.group_column is None
            else [table.get_cell(person.row, layout.group_column)]
        ),
    )
    group_names = defaultdict(list)
    for name in groups:
        group_names[_compact(name)].append(name)

    has_groups, agreeing_count, disagreeing = False, 0, []
    for student in students:
        people, name = by_id[student.lms_id], student.base_name
        # Moodle removes some punctuation from the names of directories.
        names = [name] if name in groups else group_names[_compact(name)]
        if len(people) == 1 and _sort_words(people[0].name) == _sort_words(name):
            names = []
        if len(names) > 1:
            matching.reject(student, f"it matches the groups {' and '.join(names)}")
        elif names:
            matching.rows[student], has_groups = groups[names[0]], True
        elif len(people) != 1 or _has_name(people[0], student):
            matching.add(student, people)
            agreeing_count += len(people) == 1
        else:
            disagreeing.append((student, people[0]))

    for student, person in disagreeing:
        if has_groups or (layout.group_column is not None and not agreeing_count):
            matching.reject(student, "no group has this name")
        elif others := by_name[_sort_words(student.base_name)]:
            raise Refused(
                f"{student.name} is participant {student.lms_id} in the zip, but "
                f"{others[0].lms_id} in the sheet. Both must come from the same assignment."
            )
        elif agreeing_count or _may_be_same_person(student, person, table):
            matching.rows[student] = [person]
            matching.renamed.append(student)
        else:
            matching.reject(student, f"participant {person.lms_id} is {person.display_name}")


def _may_be_same_person(student: Student, person: Person, table: Table) -> bool:
    """The names share a word, or the sheet is blind, or its encoding cannot hold the name."""
    shared_words = set(_sort_words(student.base_name)) & set(_sort_words(person.name))
    is_unencodable = table.encoding == LEGACY_ENCODING and b"?" in student.name.encode(
        table.encoding, "replace"
    )
    return (
        not person.name
        or is_unencodable
        or any(len(word) >= _MIN_SHARED_WORD_LENGTH for word in shared_words)
    )


def _has_name(person: Person, student: Student) -> bool:
    """Also true for a blind name, and for a name prefixed with the username or the group."""
    blind_label = person.identifier.removesuffix(person.lms_id)
    if _compact(student.base_name) in (_compact(person.name), _compact(blind_label)):
        return True
    row_words = {
        word for text in (person.identifier, *_list_names(person)) for word in _sort_words(text)
    }
    name_words = set(_split_words(person.name or blind_label))
    return name_words <= set(_split_words(student.base_name)) <= row_words


def _list_names(person: Person) -> list[str]:
    logins = [alias.partition("@")[0] for alias in person.aliases if "@" in alias]
    return [person.identifier, person.name, *person.aliases, *logins]


def _index_people[K: Hashable](
    people: Iterable[Person], get_keys: Callable[[Person], Iterable[K]]
) -> dict[K, list[Person]]:
    index = defaultdict(list)
    for person in people:
        for key in filter(None, set(get_keys(person))):
            index[key].append(person)
    return index


def _split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold())


def _sort_words(name: str) -> tuple[str, ...]:
    """Equal for "Last, First" and "first_last"."""
    return tuple(sorted(_split_words(name)))


def _compact(name: str) -> str:
    return "".join(_split_words(name))
