"""The pieces of work that `advlab reproduce` hands out. Each is done once, however often asked."""

import hashlib
import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from advlab.studies.provenance import compute_code_digest
from advlab.studies.settings import Settings


class Task(Protocol):
    @property
    def record(self) -> Path:
        """The JSON file that is there once the task is done."""

    def perform(self) -> dict[str, Any]:
        """Do the work, and return what to record."""

    def tidy(self) -> None:
        """Delete what only served to resume."""


@dataclass(frozen=True)
class Run:
    """One training run. `data` is a folder that stands in for CIFAR-10."""

    settings: Settings
    out: Path
    data: Path | None = None
    data_digest: str = ""
    code_digest: str = field(default_factory=lambda: compute_code_digest("advlab.studies.run"))

    @property
    def record(self) -> Path:
        inputs = [self.settings.plain(), self.data_digest, self.code_digest]
        identity = json.dumps(inputs, sort_keys=True)
        return self.out / "runs" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"

    def perform(self) -> dict[str, Any]:
        from advlab.studies.images import images  # only the workers need torch
        from advlab.studies.run import run

        return run(self.settings, images(self.settings, self.data), self.record.with_suffix(""))

    def tidy(self) -> None:
        shutil.rmtree(self.record.with_suffix(""), ignore_errors=True)
