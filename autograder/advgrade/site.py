"""The lessons as a static site: the exercise notebooks' text, with the worked ones' figures.

python -m advgrade.site OUTPUT_DIRECTORY
"""

import base64
import html
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from mkdocs.commands.build import build
from mkdocs.config import load_config
from nbformat import NotebookNode

from advgrade.errors import Refused
from advgrade.manifest import Manifest
from advgrade.mathml import FONT_LICENSE, load_formula_css, render_formula
from advgrade.paths import CHECKOUT, SOLUTIONS
from advlab.answers.template import Template, load_template, template_path
from advlab.lessons import lesson_names

_MANIFEST_NAME = ".site-manifest"
_FORMULA = re.compile(r"\$\$(?P<block>.+?)\$\$|\$(?P<inline>[^$`]+?)\$", re.DOTALL)
_INTRODUCTION = """\
# advlab

A hands-on course on adversarial robustness. These pages show each lesson as you will get it, with
the figures that your code will make. To solve the exercises and have them checked, run `make learn`
in the course's folder.

"""


def write_site(output_directory: Path) -> None:
    """Write or update the site. Any other file in `output_directory` is kept."""
    files = _build_files()
    with Manifest(output_directory, _MANIFEST_NAME) as manifest:
        conflicts = [name for name, data in files.items() if manifest.is_conflict(name, data)]
        if conflicts and manifest.is_new:
            raise Refused(
                f"The site would replace {output_directory / conflicts[0]}, which it has no record "
                "of writing. Name another directory, or delete this one if it is an earlier site."
            )
        manifest.synchronize(files)
    for message in manifest.describe_conflicts():
        print(message, file=sys.stderr)


def _build_files() -> dict[str, bytes]:
    # MkDocs empties the directory that it builds in, so it gets a temporary one.
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as output:
        pages, contents = Path(source), []
        for number, lesson in lesson_names().items():
            text = "\n\n".join(_render_cells(load_template(number), pages))
            (pages / f"{lesson}.md").write_text(text, encoding="utf-8")
            contents.append(f"- [{text.splitlines()[0].lstrip('# ')}]({lesson}.md)")
        (pages / "index.md").write_text(_INTRODUCTION + "\n".join(contents), encoding="utf-8")
        (pages / "formulas.css").write_text(load_formula_css(), encoding="utf-8")
        shutil.copy(FONT_LICENSE, pages)
        build(load_config(str(CHECKOUT / "mkdocs.yml"), docs_dir=source, site_dir=output))
        paths = (path for path in sorted(Path(output).rglob("*")) if path.is_file())
        return {path.relative_to(output).as_posix(): path.read_bytes() for path in paths}


def _render_cells(template: Template, pages: Path) -> Iterator[str]:
    notebook = Path(shutil.copy(template_path(template.number), pages)).name
    worked = {cell.id: cell for cell in nbformat.read(SOLUTIONS / notebook, 4).cells}
    by_hand = [f'"{slot.id}"' for slot in template.slots if slot.kind == "value"]
    for cell in template.cells:
        if cell.key == "install" or "advlab" in cell.metadata:  # checks, and space for an essay
            continue
        if cell.kind == "markdown":
            yield _FORMULA.sub(_replace_formula, cell.source)
            continue
        yield f"```python\n{cell.source}\n```"
        if any(name in cell.source for name in by_hand):
            yield "*This cell's output would give an answer away.*"
        elif "nbgrader" not in cell.metadata and "progress()" not in cell.source:
            for index, output in enumerate(worked[cell.key].outputs):
                yield _render_output(output, pages / f"{template.number}-{cell.key}-{index}")
    yield f"[Download this lesson's notebook]({notebook}){{ download }}"


def _replace_formula(match: re.Match[str]) -> str:
    markup = render_formula(match["block"] or match["inline"], is_display=bool(match["block"]))
    # As character references, or Markdown would interpret them.
    return re.sub(r"[_*|\[\]\\]", lambda character: f"&#{ord(character[0])};", markup)


def _render_output(output: NotebookNode, stem: Path) -> str:
    data = output.get("data", {})
    for kind in ("png", "jpeg"):
        if picture := data.get(f"image/{kind}"):
            stem.with_suffix(f".{kind}").write_bytes(base64.b64decode(picture))
            description = html.escape(" ".join(data["text/plain"].split()))
            return f'<img src="{stem.name}.{kind}" alt="{description}">'
    if table := data.get("text/markdown"):
        return table
    return f"```text\n{output.get('text') or data['text/plain']}\n```"


if __name__ == "__main__":
    try:
        write_site(Path(sys.argv[1]))
    except Refused as error:
        sys.exit(str(error))
