"""What a class gets: the exercises and an installable `advlab`, and nothing of `advgrade`."""

import importlib.metadata
import io
import json
import re
import sys
import zipfile
from pathlib import Path

from advgrade import paths as instructor
from advgrade.disk import write_whole
from advgrade.errors import Refused
from advgrade.legacy_release import list_legacy_entries
from advgrade.manifest import Manifest, compute_digest, format_entries
from advlab import paths as learner
from advlab.answers.template import template_path
from advlab.data.manifest import read_manifest
from advlab.lessons import lesson_names

ZIP_NAME = "advlab.zip"
_MARK = "# Written by `advgrade release`."
_ZIP_ROOT = "advlab-course/"
_MANIFEST_NAME = ".release-manifest"
_PACKAGE_SUFFIXES = (".py", ".typed", ".json")
_PYPROJECT = """\
{mark}
[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
name = "advlab"
version = "{version}"
license = "MIT"
requires-python = "{python}"
classifiers = ["Private :: Do Not Upload"]
dependencies = {dependencies}
optional-dependencies.lab = {lab}
scripts.advlab = "advlab.cli:app"

[tool.hatch.build.targets.wheel]
packages = ["course/advlab"]
force-include = {{ exercises = "advlab/_bundled/exercises", data = "advlab/_bundled/data" }}
"""
_README = """\
# advlab

A hands-on course on adversarial robustness. Hand in each lesson's `.ipynb` file.

**On your computer**, with Python 3.13 or newer, from this folder:

```sh
python -m pip install ".[lab]"
advlab start              # copies the lessons to advlab-work and opens JupyterLab
advlab check advlab-work  # checks the saved notebooks as the grader will read them
advlab doctor             # if something is missing
```

**On Colab:** choose File > Upload notebook, and pick one from `exercises/`. {colab}
"""


def release(directory: Path, source: str | None) -> Path:
    """Write the release and its zip, which is returned. `source` is remembered for next time.

    Files that the instructor added or edited are kept. The zip has the edits, not the additions.
    """
    manifest = Manifest(directory, _MANIFEST_NAME)
    if manifest.is_new:
        project = directory / "pyproject.toml"
        if project.is_file() and project.read_bytes().startswith(_MARK.encode()):
            manifest.adopt(list_legacy_entries(directory, ZIP_NAME, _ZIP_ROOT))
        elif directory.is_file() or any(path.name != ".git" for path in directory.glob("*")):
            raise Refused(
                f"{directory} holds other files. Name a new directory, or an earlier release."
            )
    files = _collect_files(_resolve_source(source))
    with manifest:
        manifest.remove_stale({*files, ZIP_NAME})
        for name, data in files.items():
            manifest.write(name, data)
        manifest.write(ZIP_NAME, _create_zip(files, directory))
    for message in manifest.describe_conflicts():
        print(message, file=sys.stderr)
    return directory / ZIP_NAME


def _collect_files(source: str) -> dict[str, bytes]:
    files = {name: text.encode() for name, text in _render_text_files(source).items()}
    for path in sorted(learner.PACKAGE.rglob("*")):
        relative = path.relative_to(learner.PACKAGE)
        is_excluded = any(part.startswith((".", "_bundled")) for part in relative.parts)
        if path.suffix in _PACKAGE_SUFFIXES and not is_excluded:
            files[f"course/advlab/{relative.as_posix()}"] = path.read_bytes()
    for name in ("manifest.json", *read_manifest()["bundled"]):
        files[f"data/{name}"] = (learner.DATA / name).read_bytes()
    for path in map(template_path, lesson_names()):
        files[f"exercises/{path.name}"] = _insert_source(path, source).encode()
    return files


def _create_zip(files: dict[str, bytes], directory: Path) -> bytes:
    """The zip of `files` as they are in `directory`. Unpacked, it can be updated as a release."""
    entries = format_entries((name, compute_digest(data)) for name, data in files.items())
    contents = {name: path.read_bytes() for name in files if (path := directory / name).is_file()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in (contents | {_MANIFEST_NAME: entries.encode()}).items():
            # ZipInfo's default date is fixed, so equal files give an equal zip.
            member = zipfile.ZipInfo(f"{_ZIP_ROOT}{name}")
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _resolve_source(source: str | None) -> str:
    if source is None:
        saved = instructor.SETTINGS
        return json.loads(saved.read_bytes())["source"] if saved.exists() else ""
    if source and not re.fullmatch(r"[a-z+]+://\S+", source):
        raise Refused(
            "--source must be a URL that pip can install from, such as "
            "git+https://HOST/release.git or https://HOST/advlab.zip. A bare name would make every "
            "student fetch a stranger's package."
        )
    if source and not source.startswith("git+") and not re.search(r"\.(zip|whl|gz)(\?|$)", source):
        source = f"git+{source}"
    write_whole(instructor.SETTINGS, json.dumps({"source": source}, indent=2) + "\n")
    return source


def _render_text_files(source: str) -> dict[str, str]:
    package = importlib.metadata.distribution("advlab")
    requirements = [line.partition(";") for line in package.requires or ()]
    upload = f"Upload `{ZIP_NAME}` too, with the folder icon on the left. "
    return {
        "pyproject.toml": _PYPROJECT.format(
            mark=_MARK,
            version=package.version,
            python=package.metadata["Requires-Python"],
            dependencies=json.dumps([name for name, _, marker in requirements if not marker]),
            lab=json.dumps([name for name, _, marker in requirements if "'lab'" in marker]),
        ),
        "README.md": _README.format(colab=f"{'' if source else upload}Then run the first cell."),
        "LICENSE": package.read_text("licenses/LICENSE") or "",
        ".gitignore": f"{ZIP_NAME}\nadvlab-work/\n",
    }


def _insert_source(notebook_path: Path, source: str) -> str:
    notebook = json.loads(notebook_path.read_bytes())
    first = notebook["cells"][0]
    first["source"] = [
        line.replace('SOURCE = ""', f"SOURCE = {source!r}") for line in first["source"]
    ]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
