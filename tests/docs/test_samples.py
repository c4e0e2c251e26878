"""Runs the commands and code samples of the README and docs/, in a directory like a reader's."""

import contextlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from markdown_it import MarkdownIt
from PIL import Image
from typer.main import get_command

import advgrade.cli
import advlab.cli
from advgrade.masters import model_answers
from advgrade.paths import CHECKOUT
from advgrade.sample_class import filled_in
from support.submissions import solved

PAGES = {
    path.name: MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))
    for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
}

# Each of these would install gigabytes, repeat this suite's work, or need another system.
SUBSTITUTES = {
    "make test": "make --dry-run test",
    "python benchmarks/mutants.py": "python benchmarks/mutants.py 02",
    "python -m venv .venv": "python -m venv --without-pip windows-venv",
    r".venv\Scripts\activate": "test -f windows-venv/bin/activate",
    'pip install -c constraints.txt -e ".[lab,grader]"': (
        f'pip install --dry-run --quiet -c constraints.txt -e "{CHECKOUT}[lab,grader]"'
    ),
    "micromamba create -f environment.yml": "test -f environment.yml",
    "micromamba activate advlab": "grep -x 'name: advlab' environment.yml",
}
# Commands that go on until they are stopped, or that must refuse here, and what they print.
EXPECTED_OUTPUT = {
    r"make learn|advlab start$|jupyter lab": "is running at",
    r"--slurm": "sbatch and srun are not on PATH",
}

# The names that a page's Python samples take as given, and a test of what the samples leave.
CLASSIFIER = """
from advlab.data.fashion import fashion_mnist
from advlab.defences.zoo import load_model
model, test_set = load_model("standard"), fashion_mnist().test[:8]
x, y, names = test_set.x, test_set.y, test_set.classes
"""
AUTHORING_IMPORTS = """
import numpy as np
from advlab.checks.exercise import *
from advlab.checks.expect import *
from advlab.checks.local import judge_object
exercises, create_exercise = [], Exercise
def Exercise(*args, **kwargs):
    exercises.append(create_exercise(*args, **kwargs))
ready = callable
"""
NBGRADER_CONFIG = """
from traitlets.config import Config
c = Config()
"""
PYTHON_CONTEXTS = {
    "attacks.md": (CLASSIFIER, "assert len(history) == 3 and x_adv.shape == x.shape"),
    "audit.md": (CLASSIFIER, "assert open('audit.html').read()"),
    "authoring.md": (
        AUTHORING_IMPORTS,
        "assert judge_object(exercises[0], halve).passed\n"
        "assert judge_object(exercises[0], lambda v: 2 * v).mistakes == ('doubled',)",
    ),
    "marking.md": (NBGRADER_CONFIG, "assert c.Advgrade.confined"),
}

MODEL_FILE = """
from advlab.models.small import mlp
def load():
    return mlp((3, 32, 32), 2).eval()
"""
CANVAS_SHEET = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Lab 3 (77)\n"
    'Points Possible,,,,,21\n"A, Student",101,,,,\n'
)


def list_samples(page):
    return [
        (token.info, token.content) for token in PAGES[page] if token.type == "fence" and token.info
    ]


def list_commands(block):
    lines = (line.partition(" #")[0].strip() for line in block.replace("\\\n", "").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def list_inline_commands():
    tokens = (child for page in PAGES.values() for token in page for child in token.children or ())
    spans = {token.content for token in tokens if token.type == "code_inline"}
    return sorted(span for span in spans if re.match(r"(advlab|advgrade|make|python) \S", span))


def run_command(command, directory):
    expected = next((v for k, v in EXPECTED_OUTPUT.items() if re.search(k, command)), None)
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), "/usr/bin", "/bin"]),
        "MAKEFLAGS": "INSTALLED=installed",  # so that make leaves this environment as it is
        "ADVLAB_CIFAR10": str(directory / "cifar"),
        "JUPYTER_CONFIG_DIR": str(directory / ".jupyter"),
        "JUPYTER_RUNTIME_DIR": str(directory / ".jupyter"),
    }
    with subprocess.Popen(
        ["bash", "-c", SUBSTITUTES.get(command, command)],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        lines = []
        for line in process.stdout:
            lines.append(line)
            if expected and expected in line:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                return
    assert process.returncode == 0 and not expected, f"$ {command}\n{''.join(lines)}"


@pytest.fixture(scope="module")
def reader_files(tmp_path_factory):
    """The files that the samples name, and a checkout in which `make setup` has run."""
    root = tmp_path_factory.mktemp("reader")
    for name in ("Makefile", "pyproject.toml", "constraints.txt", "environment.yml"):
        shutil.copy(CHECKOUT / name, root)
    shutil.copy(CHECKOUT / ".python-version", root)
    (root / "benchmarks").symlink_to(CHECKOUT / "benchmarks")
    for name in (".jupyter", "advlab-work"):
        (root / name).mkdir()
    (root / ".venv").symlink_to(sys.prefix)
    server = {"ip": "127.0.0.1", "port": 0, "allow_root": True, "open_browser": False}
    config = {"ServerApp": server, "LabApp": {"open_browser": False}}
    (root / ".jupyter/jupyter_server_config.json").write_text(json.dumps(config))
    (root / "advlab-work/01_linear_fgsm.ipynb").write_text(json.dumps(solved("01")))

    for name in ("model.py", "my_model.py"):
        (root / name).write_text(MODEL_FILE)
    for parent in ("images", "test_images", "cifar/train", "cifar/test"):
        for colour in ("red", "blue"):
            (root / parent / colour).mkdir(parents=True)
            Image.new("RGB", (32, 32), colour).save(root / parent / colour / "1.png")

    code_answers = {k: v for k, v in model_answers("03").items() if v.startswith("def ")}
    with zipfile.ZipFile(root / "submissions.zip", "w") as archive:
        archive.writestr("astudent_101_9001_lab.ipynb", json.dumps(filled_in("03", code_answers)))
    (root / "sheet.csv").write_text(CANVAS_SHEET)
    run_command("advgrade grade submissions.zip --out graded", root)
    return root


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if list_samples(page)])
def test_every_sample_of_a_page_runs(page, reader_files, tmp_path):
    directory = shutil.copytree(reader_files, tmp_path / "reader", symlinks=True)
    (directory / "installed").touch()
    python_samples = []
    for language, block in list_samples(page):
        assert language in ("sh", "bat", "python"), f"No runner for a {language} block"
        if language == "python":
            python_samples.append(block)
        else:
            for command in list_commands(block):
                run_command(command, directory)
    if python_samples:
        setup, assertions = PYTHON_CONTEXTS.get(page, ("", ""))
        (directory / "sample.py").write_text("\n".join([setup, *python_samples, assertions]))
        run_command(f"{shlex.quote(sys.executable)} sample.py", directory)


def test_every_substitute_stands_for_a_documented_command():
    blocks = [block for page in PAGES for _, block in list_samples(page)]
    assert set(SUBSTITUTES) <= {command for block in blocks for command in list_commands(block)}


@pytest.mark.parametrize("command", list_inline_commands())
def test_a_command_in_the_prose_exists_with_its_options(command):
    program, name, *arguments = command.split()
    options = set(re.findall(r"--[a-z-]+", " ".join([name, *arguments]))) - {"--help"}
    if program == "make":
        assert re.search(rf"^{name}:", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    elif program == "python" and name == "-m":
        assert importlib.util.find_spec(arguments[0])
    elif program == "python":
        source = (CHECKOUT / name).read_text(encoding="utf-8")
        parameters = [option.removeprefix("--").removeprefix("no-") for option in options]
        assert all(parameter.replace("-", "_") in source for parameter in parameters)
    elif name != "--help":
        application = {"advlab": advlab.cli.app, "advgrade": advgrade.cli.app}[program]
        parameters = get_command(application).commands[name].params
        assert options <= {o for each in parameters for o in (*each.opts, *each.secondary_opts)}
