"""Parses a deadline or a `timestamp.txt`, with its time zone, into UTC."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

_TIMESTAMP = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)"
    r"(?:(?:T|\s+)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?))?\s*"
    r"(?P<zone>(?![AaPp][Mm]$)\S*)"
)
_OFFSET = re.compile(r"(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?")
# RFC 5322 defines these. The tz database also uses them for Manila and Havana.
_STANDARD_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "PST": -8, "CDT": -5}


def parse_timestamp(text: str, default_zone: tzinfo | None) -> datetime:
    """A naive time in UTC, as nbgrader stores it. Raises ValueError with the cause.

    `default_zone` applies if `text` names none; None is local time. A date alone means 23:59:59.
    """
    if not (match := _TIMESTAMP.fullmatch(text.strip())):
        raise ValueError("expected a date and a 24-hour time, as in 2027-03-01T23:59+01:00")
    clock = f"{match['hour']:0>2}{match['rest']}" if match["hour"] else "23:59:59"
    naive = datetime.fromisoformat(f"{match['date']}T{clock}")
    zone = _parse_zone(match["zone"], naive.year) if match["zone"] else default_zone
    try:
        return naive.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)
    except OverflowError as error:
        raise ValueError(str(error)) from None


def _parse_zone(name: str, year: int) -> tzinfo:
    abbreviation = name.upper()
    if match := _OFFSET.fullmatch(abbreviation):
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return timezone(-offset if match["sign"] == "-" else offset)
    if abbreviation in time.tzname:  # this machine's zone settles an ambiguous abbreviation
        seconds_west = time.timezone if abbreviation == time.tzname[0] else time.altzone
        return timezone(timedelta(seconds=-seconds_west))
    if abbreviation in _STANDARD_HOURS:
        return timezone(timedelta(hours=_STANDARD_HOURS[abbreviation]))
    if "/" in name:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    zones = sorted(map(timezone, _find_offsets(abbreviation, year)), key=str)
    if len(zones) == 1:
        return zones[0]
    cause = f"ambiguous ({' or '.join(map(str, zones))})" if zones else "unknown"
    raise ValueError(
        f"the time zone {name} is {cause}; use an offset such as +01:00, or a name such as "
        "Europe/Madrid"
    )


@cache
def _find_offsets(abbreviation: str, year: int) -> set[timedelta]:
    """Every UTC offset for which the tz database uses `abbreviation` in `year`."""
    zones = map(ZoneInfo, available_timezones())
    samples = (datetime(year, month, 15, tzinfo=zone) for zone in zones for month in (1, 7))
    return {each.utcoffset() or timedelta() for each in samples if each.tzname() == abbreviation}
