"""Which statements and files an answer's program holds. Nothing here runs an answer."""

import time

import pytest

from advlab.answers.cells import Cell
from advlab.answers.extract import extract
from advlab.answers.template import load_template

ANSWER = "def error_rate(z, y):\n    return np.mean(y * z <= {})"
ENDLESS_LOOP = "while True:\n    {}"


def build_program(*sources, files=None):
    cells = [Cell("code", source) for source in sources]
    return extract(cells, load_template("02"), files).programs["error_rate"]


@pytest.mark.parametrize(
    "scratch",
    [
        ENDLESS_LOOP.format("error_rate(1, 2)"),
        ENDLESS_LOOP.format("train(error_rate, LIMIT)"),
        ENDLESS_LOOP.format("np.random.seed(0)"),
        "import sys\nif 'google.colab' in sys.modules:\n    install()",
        "rates = [error_rate for error_rate in range(3)]",
    ],
)
def test_scratch_cell_that_shares_no_state_is_left_out(scratch):
    program = build_program("LIMIT = 0 / 255", ANSWER.format("LIMIT"), scratch)
    assert program.extended is None
    assert len(program.statements) == 3


def test_loop_over_shared_state_is_only_in_the_extended_program():
    loop = ENDLESS_LOOP.format("history.append(0)")
    program = build_program("history = [0]", ANSWER.format("history[0]"), loop)
    assert loop not in [statement.source for statement in program.statements]
    assert loop in [statement.source for statement in program.extended.statements]


@pytest.mark.parametrize(
    "path", ["../../helpers.py", "/etc/helpers.py", "C:\\Users\\helpers.py", "a/../../helpers.py"]
)
def test_helper_path_stays_inside_the_working_directory(path):
    imports = "import sys\nsys.path.append('..')\nfrom helpers import error_rate"
    for program in (
        build_program(f"%%writefile {path}\nerror_rate = 1", imports),
        build_program(imports, files={path: b"error_rate = 1"}),
    ):
        (name,) = program.helper_files
        assert name.endswith("/helpers.py")
        assert name[0] != "/"
        assert ".." not in name
        assert ":" not in name


@pytest.mark.parametrize(
    ("loader", "is_flagged"),
    [("from helpers import *", True), ("%run helpers.py", True), ("from numpy import *", False)],
)
def test_blank_answer_with_a_missing_helper_file_is_flagged(loader, is_flagged):
    notes = extract([Cell("code", loader)], load_template("02")).notes
    expected = [f"`{loader}` needs a file that was not handed in."] * is_flagged
    assert [note.text for note in notes if note.review] == expected


@pytest.mark.parametrize(
    ("reload", "version"),
    [("", 1), ("importlib.reload(other)", 1), ("importlib.reload(h)", 2), ("%autoreload 2", 3)],
)
def test_rewritten_helper_file_counts_only_after_its_own_reload(reload, version):
    first, second, third = (f"%%writefile helpers.py\nversion = {number}" for number in (1, 2, 3))
    imports = "import importlib, helpers as h"
    program = build_program(first, imports, second, reload, third, ANSWER.format("h.version"))
    assert program.helper_files == {"helpers.py": f"version = {version}\n".encode()}


def test_cyclic_star_imports_terminate():
    files = {"a.py": b"from b import *\nerror_rate = f", "b.py": b"from a import *\nf = 1"}
    assert list(build_program("from a import *", files=files).helper_files) == ["a.py", "b.py"]


def test_extraction_time_is_linear_in_the_number_of_mutations():
    def measure_seconds(count):
        lines = "\n".join(f"items.append({count + index})" for index in range(count))
        start = time.process_time()
        program = build_program("items = []", lines, ANSWER.format("items[0]"))
        assert len(program.statements) == count + 3
        return time.process_time() - start

    measure_seconds(1)
    assert measure_seconds(4_000) < 20 * measure_seconds(500)
