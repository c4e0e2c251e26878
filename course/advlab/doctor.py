"""What is installed, which device is used, what is downloaded, and what to do about each."""

import platform
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Literal

from advlab.data import Unavailable, nips17
from advlab.data.hub import published_checkpoint, standard_weights
from advlab.data.manifest import is_intact, read_manifest
from advlab.data.settings import path_setting, wants_bundled_photos, wants_course_model
from advlab.paths import DATA
from advlab.size import size
from advlab.workspace import format_command

REQUIRED = (
    "advlab",
    "torch",
    "torchvision",
    "numpy",
    "matplotlib",
    "pillow",
    "huggingface_hub",
    "transformers",
)
# A bare `pip` belongs to another environment unless this one has been activated.
_PIP_INSTALL = f"{format_command([sys.executable, '-m', 'pip'])} install"
OPTIONAL = {
    "jupyterlab": f"For `advlab start`, run `{_PIP_INSTALL} jupyterlab`. Colab does not need it.",
    "robustness": f"For the end of lesson 03, run `{_PIP_INSTALL} --no-deps robustness`.",
}
NOT_FETCHED = "Not downloaded yet. The first lesson that needs it, or `--fetch`, will try."

# "missing": the lessons run without it, or will download it. "problem": some lesson will stop.
Status = Literal["ok", "missing", "problem"]
Outcome = tuple[Status, str]


@dataclass(frozen=True)
class Finding:
    subject: str
    status: Status
    detail: str


def examine(fetch: bool) -> Iterator[Finding]:
    """One finding at a time. Nothing is downloaded unless `fetch` is set."""
    checks: dict[str, Callable[[], Outcome]] = {
        "Python": lambda: ("ok", f"{platform.python_version()} on {platform.system()}"),
        **{name: partial(_package, name) for name in (*REQUIRED, *OPTIONAL)},
        "device": _device,
        "size": lambda: ("ok", size()),
        "bundled files": _bundled_files,
        "photos": partial(_photos, fetch),
        "standard model": partial(_standard_model, fetch),
        "robust model": partial(_robust_model, fetch),
        "sentiment model": partial(_sentiment_model, fetch),
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, *check())
        except Exception as error:  # a broken installation is what this is for
            yield Finding(subject, "problem", str(error))


def _package(name: str) -> Outcome:
    try:
        return "ok", metadata.version(name)
    except metadata.PackageNotFoundError:
        if name in OPTIONAL:
            return "missing", OPTIONAL[name]
        return "problem", "Not installed. Install the course again."


def _device() -> Outcome:
    from advlab.device import pick_device  # imported late, so that a broken torch is a finding

    return "ok", str(pick_device())


def _bundled_files() -> Outcome:
    files = read_manifest()["bundled"]
    damaged = [name for name, entry in files.items() if not is_intact(DATA / name, entry["sha256"])]
    if damaged:
        return "problem", f"Missing or damaged: {', '.join(damaged)}. Install the course again."
    return "ok", f"{len(files)} in {DATA}"


def _photos(fetch: bool) -> Outcome:
    if wants_bundled_photos():
        return "ok", "the bundled ones, as ADVLAB_PHOTOS says"
    try:
        paths = nips17.fetch_photos() if fetch else list(nips17.find_photos().values())
    except Unavailable as error:
        return "missing", f"{error} Until then, the lessons use the bundled photos."
    folders = [str(path.parent) for path in paths if path]
    if len(folders) < len(paths):
        count = f"{len(folders)} of {len(paths)} are here."
        return "missing", f"{count} {NOT_FETCHED} By hand: {nips17.advice()}"
    return "ok", f"{len(paths)} in {' and '.join(sorted(set(folders)))}"


def _standard_model(fetch: bool) -> Outcome:
    source = standard_weights()
    named = path_setting(source.variable)
    if not (fetch or named or source.cached()):
        return "missing", f"{NOT_FETCHED} By hand: {source.advice}"
    return "ok", str(source.fetch(named))


def _robust_model(fetch: bool) -> Outcome:
    from advlab.models.pretrained import published_robust_resnet18

    if wants_course_model():
        return "ok", "the course's own, as ADVLAB_ROBUST says"
    source = published_checkpoint()
    meanwhile = "Without it, the lessons use the course's own, weaker model."
    if not (fetch or path_setting(source.variable) or source.cached()):
        return "missing", f"{NOT_FETCHED} By hand: {source.advice} {meanwhile}"
    try:
        return "ok", published_robust_resnet18().name
    except Unavailable as error:
        return "missing", f"{error} {meanwhile}"


def _sentiment_model(fetch: bool) -> Outcome:
    from advlab.models.sentiment import VARIABLE, fetch_sentiment, sentiment_files

    files = sentiment_files()
    meanwhile = "Without it, lesson 04 skips its experiments on text."
    if not (fetch or path_setting(VARIABLE) or all(file.cached() for file in files)):
        return "missing", f"{NOT_FETCHED} By hand: {files[0].advice} {meanwhile}"
    try:
        return "ok", str(fetch_sentiment()[-1].parent)
    except Unavailable as error:
        return "missing", f"{error} {meanwhile}"
