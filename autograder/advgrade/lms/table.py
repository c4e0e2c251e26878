"""A sheet as the TA has it, so that it can be written back in the same separator and encoding."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from advgrade.errors import Refused

MAX_SHEET_BYTES = 50 * 2**20
LEGACY_ENCODING = "cp1252"


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    separator: str
    newline: str
    encoding: str

    def get_cell(self, row: int, column: int | None) -> str:
        cells = self.rows[row]
        return cells[column].strip() if column is not None and column < len(cells) else ""

    def set_cell(self, row: int, column: int, text: str) -> None:
        self.rows[row] += [""] * (column + 1 - len(self.rows[row]))
        self.rows[row][column] = text

    def select(self, rows: Sequence[int], columns: Sequence[int]) -> "Table":
        width = max(columns) + 1
        padded_rows = (self.rows[row] + [""] * (width - len(self.rows[row])) for row in rows)
        return replace(self, rows=[[cells[i] for i in columns] for cells in padded_rows])

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator=self.newline).writerows(self.rows)
        return text.getvalue().encode(self.encoding, "surrogateescape")


def iter_tables(path: Path) -> Iterator[Table]:
    """The file split by each usual separator. The caller keeps the one whose columns it knows."""
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise Refused(f"{path} is over the limit of {MAX_SHEET_BYTES // 2**20} MB.")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Refused(f"{path} is a workbook or a zip. Use the CSV file that the LMS exports.")
    csv.field_size_limit(MAX_SHEET_BYTES)  # a Moodle cell holds a student's whole online text
    encoding: str = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        # Excel's "CSV" on Windows. The bytes of any other code page are written back unchanged.
        encoding, text = LEGACY_ENCODING, data.decode(LEGACY_ENCODING, "surrogateescape")
    newline = "\r\n" if "\r\n" in text else "\n"
    try:
        for separator in ",;\t|":
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
            yield Table(rows, separator, newline, encoding)
    except csv.Error as error:
        raise Refused(f"{path} is not a readable CSV file ({error}).") from None


def read_maximum(text: str, may_group_thousands: bool = True) -> float:
    """100, 100.00, 100,000 (three decimals) or 1,000.00. Moodle never groups thousands."""
    if may_group_thousands and re.fullmatch(r"[1-9][.,]\d{3}", text):
        raise Refused(f"The maximum {text} is ambiguous. Write it without a thousands separator.")
    match = re.fullmatch(r"(\d[\d.,' \u00a0\u202f]*?)(?:[.,](\d+))?", text)
    value = float(re.sub(r"\D", "", match[1]) + f".{match[2] or 0}") if match else 0
    if not value:
        raise Refused(f"The sheet's maximum, {text!r}, is not a positive number of points.")
    return value


def find_decimal_mark(table: Table, maximum: str) -> str:
    """As the maximum is written, else any other number, else as goes with the separator."""
    if match := re.search(r"([.,])\d+$", maximum):
        return match[1]
    for cell in (cell for row in table.rows for cell in row):
        if match := re.fullmatch(r"\s*\d[\d.,]*([.,])\d{1,2}\s*", cell):
            return match[1]
    return "," if table.separator == ";" else "."
