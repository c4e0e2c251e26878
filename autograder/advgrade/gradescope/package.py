"""Writes the zip that Gradescope builds its grading image from."""

import importlib.metadata
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

from advgrade import paths as instructor
from advlab import paths as learner
from advlab.answers.template import load_template

_HERE = Path(__file__).parent
_PINS_DIRECTORY = instructor.PACKAGE / "_pins" if instructor.INSTALLED else instructor.CHECKOUT


def write_package(lesson: str, target: Path) -> None:
    directories = {
        "advlab": learner.PACKAGE,
        "advlab/_bundled/data": learner.DATA,
        "advlab/_bundled/exercises": learner.EXERCISES,
        "advgrade": instructor.PACKAGE,
        "advgrade/_masters": instructor.MASTERS,
    }
    files = {
        f"{name}/{path.relative_to(directory).as_posix()}": path
        for name, directory in directories.items()
        for path in directory.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("setup.sh", "run_autograder"):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100755 << 16  # executable, from any OS
            archive.writestr(entry, (_HERE / name).read_text(encoding="utf-8"))
        for name in (".python-version", "constraints.txt"):
            archive.writestr(name, (_PINS_DIRECTORY / name).read_text(encoding="utf-8"))
        archive.writestr("lesson", lesson)
        archive.writestr("requirements.txt", "\n".join(_list_requirements(lesson)) + "\n")
        for name, path in sorted(files.items()):
            archive.write(path, name)


def _list_requirements(lesson: str) -> list[str]:
    """What `advlab[grader]` needs on Linux, without torch if `lesson` does not use it."""
    environment = {"extra": "grader", "sys_platform": "linux"}
    excluded = () if load_template(lesson).uses_torch else ("torch", "torchvision")
    return [
        requirement.name
        for requirement in map(Requirement, importlib.metadata.requires("advlab") or ())
        if requirement.name not in excluded
        and (requirement.marker is None or requirement.marker.evaluate(environment))
    ]
