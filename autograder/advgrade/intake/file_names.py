"""Parses the names that Canvas, Moodle, Blackboard and Brightspace give to downloaded files."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import PurePath

from advgrade.errors import Refused
from advgrade.intake.files import File
from advlab.answers.cells import Unreadable

# Moodle's default group has no id. In a flat download, the student's file name follows.
_MOODLE = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)_?(?P<file>.*)"
)
_BLACKBOARD = re.compile(
    r"(?P<prefix>.+?_.+?)_attempt_(?P<time>\d{4}-\d\d-\d\d[\d-]*)(?:_(?P<file>.+)|\.txt)"
)
_BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<time>[^-]*\d{4},? \d[^-]*?)(?: - (?P<file>.+))?"
)
_BRIGHTSPACE_TIME = re.compile(r"(?P<date>.+ \d{4}),? (?P<clock>\d{3,4}) (?P<period>[AP]M)")
_CANVAS_ANONYMOUS = re.compile(
    r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[^_]+)_"
    r"(?:(?P<attachment>\d+)_(?P<file>.+)|(?:link|text)\.html)"
)
_CANVAS_FIELDS = re.compile(
    r"(?P<late>_LATE)?_(?P<id>[1-9]\d*)_"
    r"(?:(?P<attachment>[1-9]\d*)_(?P<file>.+)|(?:link|text)\.html)"
)
# A smaller number is more likely a group's or a lab's number than a Canvas id.
_MIN_TYPICAL_USER_ID = 100
_MIN_TYPICAL_ATTACHMENT_ID = 1000


@dataclass(frozen=True)
class LmsName:
    """What the name of a top-level file or directory says.

    `original_name` is the student's own file name, and empty for a directory. `attempt_time` is in
    the server's unstated time zone, so it orders attempts but cannot measure lateness.
    """

    lms: str
    owner_name: str
    owner_id: str
    original_name: str = ""
    attachment_id: int = 0
    attempt_time: datetime | None = None
    is_late: bool = False
    is_text_entry: bool = False


def is_lms_name(file: File) -> bool:
    name = file.parts[0]
    return any(pattern.fullmatch(name) for pattern in (_MOODLE, _BLACKBOARD, _BRIGHTSPACE)) or (
        len(file.parts) == 1 and any(_iter_canvas_candidates(name))
    )


def parse_lms_names(files: Sequence[File]) -> dict[str, LmsName]:
    """Maps each top-level name that an LMS generated to its fields."""
    parsed = _parse_blackboard(files)
    for name in {file.parts[0] for file in files} - parsed.keys():
        if fields := _parse_moodle(name) or _parse_brightspace(name):
            parsed[name] = fields
    unparsed = [file for file in files if file.parts[0] not in parsed]
    # Canvas's download is flat. A directory in it is a student's zip that the TA has extracted.
    if _parse_canvas({file.parts[0] for file in unparsed if len(file.parts) == 1}):
        parsed |= _parse_canvas({file.parts[0] for file in unparsed})
    return parsed


def _parse_moodle(name: str) -> LmsName | None:
    if not (match := _MOODLE.fullmatch(name)):
        return None
    is_text_entry = match["plugin"] == "onlinetext"
    return LmsName(
        "moodle", match["name"], match["id"] or "", match["file"], is_text_entry=is_text_entry
    )


def _parse_brightspace(name: str) -> LmsName | None:
    if not (match := _BRIGHTSPACE.fullmatch(name)):
        return None
    time = None
    if fields := _BRIGHTSPACE_TIME.fullmatch(match["time"]):
        text = f"{fields['date']} {fields['clock']:0>4} {fields['period']}"
        time = _parse_time(text, "%b %d, %Y %I%M %p")
    return LmsName(
        "brightspace", match["name"], match["id"], match["file"] or "", attempt_time=time
    )


def _parse_blackboard(files: Sequence[File]) -> dict[str, LmsName]:
    """`<assignment>_<username>` can be split at any underscore.

    A receipt states the username. Without one, the assignment is the prefix that all files share.
    """
    matches = [(file, match) for file in files if (match := _BLACKBOARD.fullmatch(file.parts[0]))]
    fields = {match["prefix"]: match["prefix"].split("_") for _, match in matches}
    columns = zip(*(each[:-1] for each in fields.values()), strict=False)
    username_index = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    usernames = {prefix: "_".join(each[username_index:]) for prefix, each in fields.items()}
    for file, match in matches:
        if not match["file"] and (username := _read_receipt_username(file)):
            usernames[match["prefix"]] = username
    return {
        match.string: LmsName(
            "blackboard",
            usernames[match["prefix"]],
            usernames[match["prefix"]],
            match["file"] or "receipt.txt",
            attempt_time=_parse_time(match["time"], "%Y-%m-%d-%H-%M-%S"),
        )
        for _, match in matches
    }


def _read_receipt_username(receipt: File) -> str | None:
    """The first line is `Name: Full Name (username)`."""
    with suppress(Unreadable):
        match = re.match(r".*\((.+)\)", receipt.read().decode(errors="replace"))
        if match and f"_{match[1]}_attempt_" in receipt.parts[0]:
            return match[1]
    return None


def _parse_time(text: str, time_format: str) -> datetime | None:
    try:
        return datetime.strptime(text, time_format)
    except ValueError:
        return None


def _iter_canvas_candidates(name: str) -> Iterator[LmsName]:
    """Every way to read `<name>[_LATE]_<user id>_<attachment id>_<file>`, leftmost ids first."""
    for match in _iter_canvas_matches(name):
        yield LmsName(
            "canvas",
            match.groupdict().get("name") or name[: match.start()],
            match["id"],
            match["file"] or "",
            int(match["attachment"] or 0),
            is_late=bool(match["late"]),
            is_text_entry=not match["attachment"],
        )
        if match["late"]:  # the marker is always next to the user id
            return


def _iter_canvas_matches(name: str) -> Iterator[re.Match[str]]:
    if match := _CANVAS_ANONYMOUS.fullmatch(name):
        yield match
        return
    has_match = False
    for separator in re.finditer("_", name):
        # The owner's name can end in digits, so only the first run of numeric fields is ambiguous.
        if match := _CANVAS_FIELDS.fullmatch(name, separator.start()):
            yield match
            has_match = True
        elif has_match:
            return


def _parse_canvas(names: set[str]) -> dict[str, LmsName]:
    candidates = {n: found for n in sorted(names) if (found := list(_iter_canvas_candidates(n)))}
    references = [found[0] for found in candidates.values() if len(found) == 1]
    predicates = _build_canvas_predicates(references)
    for name, found in candidates.items():
        for predicate in predicates:
            found = [candidate for candidate in found if predicate(candidate)] or found
        candidates[name] = found
    parsed = {name: found[0] for name, found in candidates.items()}
    if not _is_canvas_download(parsed):
        return {}
    # Canvas itself takes the leftmost ids. That is wrong if it gives two owners the same name.
    owners = {(fields.owner_name, fields.owner_id) for fields in parsed.values()}
    name_counts = Counter(owner_name for owner_name, _ in owners)
    for name, found in candidates.items():
        if len(found) > 1 and name_counts[found[0].owner_name] > 1:
            raise Refused(
                f"The Canvas user id in {name} is ambiguous: it is {found[0].owner_id} or "
                f"{found[1].owner_id}. Rename the file so that its only numeric fields are the "
                "user id and the attachment id."
            )
    return parsed


def _build_canvas_predicates(references: Sequence[LmsName]) -> list[Callable[[LmsName], bool]]:
    """Tests of a candidate, strongest first. `references` are the batch's unambiguous names."""
    owners = {(fields.owner_name, fields.owner_id) for fields in references}
    user_id_lengths = {len(fields.owner_id) for fields in references}
    attachment_id_lengths = {len(str(f.attachment_id)) for f in references if f.attachment_id}

    def has_typical_ids(fields: LmsName) -> bool:
        user_id = int(fields.owner_id) if fields.owner_id.isdigit() else 0
        minimum = max(user_id, _MIN_TYPICAL_ATTACHMENT_ID)
        return user_id >= _MIN_TYPICAL_USER_ID and (
            fields.is_text_entry or fields.attachment_id >= minimum
        )

    return [
        lambda fields: (fields.owner_name, fields.owner_id) in owners,
        lambda fields: (
            len(str(fields.attachment_id)) in attachment_id_lengths
            or (fields.is_text_entry and bool(attachment_id_lengths))
        ),
        lambda fields: len(fields.owner_id) in user_id_lengths,
        has_typical_ids,
    ]


def _is_canvas_download(parsed: dict[str, LmsName]) -> bool:
    """False for a TA's own names, such as `hw_3_2027_ann.ipynb` or `lab_2_20270001_ann.ipynb`."""
    notebooks = [fields for name, fields in parsed.items() if PurePath(name).suffix == ".ipynb"]
    attachments = {(fields.owner_id, fields.attachment_id) for fields in notebooks}
    user_ids = {fields.owner_id for fields in parsed.values()}
    has_one_small_id = len(user_ids) == 1 and len(min(user_ids)) < len(str(_MIN_TYPICAL_USER_ID))
    repeats_attachments = 3 * len(attachments) <= 2 * len(notebooks)
    return len(notebooks) < 2 or not (has_one_small_id or repeats_attachments)
