"""What an audit found."""

from dataclasses import dataclass
from pathlib import Path

from advlab.audit import page
from advlab.audit.measure import VOTES, Measurements, share
from advlab.audit.signs import Sign, least_share
from advlab.plots.accuracy import with_interval

_FEW_IMAGES = 100


def check_output_path(path: Path) -> None:
    """Raise FileExistsError if `path` has content other than an earlier report."""
    if not path.is_file():
        return
    prefix = page.DOCUMENT_PREFIX.encode()
    with path.open("rb") as file:
        if file.read(len(prefix)) not in (b"", prefix):
            raise FileExistsError(f"{path} exists and is not an audit report. Choose another name.")


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """`checklist` has every sign that was looked for. `measured` has the results per image."""

    title: str
    classes: tuple[str, ...]
    seed: int
    measured: Measurements
    checklist: tuple[Sign, ...]
    model_notes: tuple[str, ...]

    @property
    def clean_accuracy(self) -> float:
        return share(self.measured.correct)

    @property
    def robust_accuracy(self) -> float:
        """The share that survives every attack. A stronger attack could only lower it."""
        return share(self.measured.robust)

    @property
    def signs(self) -> tuple[Sign, ...]:
        """The signs of gradient masking that were found."""
        return tuple(sign for sign in self.checklist if sign.found)

    @property
    def notes(self) -> tuple[str, ...]:
        """What else the reader must know before quoting the figures."""
        notes, correct = list(self.model_notes), self.measured.correct
        if self.measured.random:
            notes.append(
                f"The model's output is random. An image counts as correct if most of {VOTES} "
                "draws classify it correctly."
            )
        if least_share(correct) <= 1 / len(self.classes):
            notes.append(
                "Clean accuracy is not clearly above chance. Check the weights, the order of the "
                "classes, and that the model normalises its own input."
            )
        if len(correct) < _FEW_IMAGES:
            notes.append(f"With fewer than {_FEW_IMAGES} images, only a glaring sign can show.")
        return tuple(notes)

    @property
    def budget(self) -> str:
        return f"ε = {page.budget_text(self.measured.eps)} in {self.measured.norm.name}"

    @property
    def verdict(self) -> str:
        if not self.signs:
            return "No sign of gradient masking was found. That is not a proof of robustness."
        count = "1 sign" if len(self.signs) == 1 else f"{len(self.signs)} signs"
        return f"{count} of gradient masking: the true robust accuracy may be lower still."

    def save(self, path: str | Path) -> Path:
        """One HTML file that needs no other file and no network. It replaces only a report."""
        path = Path(path).expanduser()
        check_output_path(path)
        # A file name that is not valid Unicode can reach the page as a class name.
        path.write_text(page.document(self), encoding="utf-8", errors="replace")
        return path

    def _repr_html_(self) -> str:
        return page.fragment(self)

    def __repr__(self) -> str:
        n = len(self.measured.y)
        lines = [
            f"Clean accuracy: {with_interval(self.clean_accuracy, n)}",
            f"Robust accuracy at {self.budget}: {with_interval(self.robust_accuracy, n)}",
            self.verdict,
            *(f"- {sign.name}. {sign.evidence} {sign.advice}" for sign in self.signs),
            *(f"Note: {note}" for note in self.notes),
        ]
        return "\n".join(lines)
