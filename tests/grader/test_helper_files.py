"""Answers that use helper files or shared state, graded as one class."""

import textwrap

import pytest

from advgrade.masters import model_answers
from advlab.answers.helper_files import MAX_HELPER_BYTES
from support.submissions import NAME, WRONG_FGSM, Graded, cell, inserted, solved, write_class

pytestmark = pytest.mark.slow

ERROR_RATE = "import numpy as np\ndef error_rate(z, y):\n    return np.mean(y * z <= 0)\n"
IMPORT = "from helpers import error_rate"
CONFIGURED = """
config = {}
def fill(table):
    table["threshold"] = 0
fill(config)
def error_rate(z, y):
    return np.mean(y * z <= config["threshold"])
"""
ENDLESS_TRAINING = "def train(settings):\n    while True:\n        pass\ntrain(config)"


def build_submission(answer, helper=None, scratch=(), files=None):
    """`error_rate` is `answer`, and `scratch` cells precede its check."""
    notebook = inserted(solved(error_rate=answer), "error_rate", *map(cell, scratch))
    helpers = {"helpers.py": textwrap.dedent(helper)} if helper else {}
    return {NAME: notebook, **helpers, **(files or {})}


CORRECT = {
    "imported": build_submission(IMPORT, ERROR_RATE),
    "star-import": build_submission("from helpers import *", ERROR_RATE),
    "run": build_submission("%run helpers.py", ERROR_RATE),
    "windows-file": build_submission(IMPORT, "\ufeff# ε\n" + ERROR_RATE.replace("\n", "\r\n")),
    "colab-path": build_submission(
        f"import sys\nsys.path.append('/content/drive/MyDrive/lab')\n{IMPORT}", ERROR_RATE
    ),
    "unused-imports": build_submission(
        IMPORT,
        "import not_installed, foolbox\nfrom advlab import attacks\n"
        "data = open('data.csv')\ndef compare():\n    return foolbox, attacks\n" + ERROR_RATE,
    ),
    "named-like-a-library": build_submission(
        "from robustness import error_rate", files={"robustness.py": ERROR_RATE}
    ),
    "unused-endless-helper": build_submission(ERROR_RATE, "while True: pass", ["import helpers"]),
    "endless-experiments": build_submission(
        CONFIGURED, scratch=[f"{ENDLESS_TRAINING}  # {index}" for index in range(4)]
    ),
    "experiments-with-demo-variables": build_submission(
        CONFIGURED,
        scratch=["config.get(len(toy_points))", "for p in toy_points:\n    config[0] = p"],
    ),
    "builtin-rebound-later": {
        NAME: inserted(
            solved(error_rate="def error_rate(z, y):\n    return sum(y * z <= 0) / len(y)"),
            None,
            cell("sum = 0"),
        )
    },
    "global-named-like-a-demo-variable": build_submission(
        "def configure():\n    global gap\n    gap = 0\nconfigure()\n"
        + ERROR_RATE.replace("<= 0", "<= gap")
    ),
}

PADDING = "#" * (MAX_HELPER_BYTES // 2)
FORBIDDEN = "hands the work to `advlab.linear`"
WRONG = {
    "imports-course": (
        build_submission(IMPORT, "from advlab.linear.attacks import error_rate"),
        FORBIDDEN,
    ),
    "imports-course-indirectly": (
        build_submission(
            "import helpers\nerror_rate = helpers.error_rate",
            "from inner import *",
            files={"inner.py": "import advlab as a\nerror_rate = a.linear.attacks.error_rate"},
        ),
        FORBIDDEN,
    ),
    "imports-course-dynamically": (
        build_submission(
            IMPORT, "error_rate = __import__('advlab.' + 'linear').linear.attacks.error_rate"
        ),
        FORBIDDEN,
    ),
    "copies-course-package": (
        build_submission(
            "from advlab.linear.attacks import error_rate",
            files={"advlab/linear/attacks.py": ERROR_RATE},
        ),
        FORBIDDEN,
    ),
    "copies-library": (
        build_submission(
            "from foolbox import error_rate", files={"foolbox/__init__.py": ERROR_RATE}
        ),
        "hands the work to `foolbox`",
    ),
    "reads-outside-sandbox": (
        build_submission(IMPORT, ERROR_RATE.replace("return", f"open({__file__!r})\n    return")),
        "PermissionError",
    ),
    "not-handed-in": (build_submission(IMPORT), "No module named 'helpers'"),
    "missing-library": (
        build_submission(IMPORT, ERROR_RATE.replace("numpy", "not_installed")),
        "`not_installed`, which is not installed",
    ),
    "syntax-error": (build_submission(IMPORT, ERROR_RATE + "def ("), "helpers.py, line 4"),
    "too-large": (
        build_submission(IMPORT, f"import more\n{ERROR_RATE}{PADDING}", files={"more.py": PADDING}),
        "1,000,000 bytes",
    ),
    "made-wrong-by-mutation": (
        build_submission(
            CONFIGURED.replace("{}", '{"threshold": 0}').replace('"] = 0', '"] = 1e9')
        ),
        "",
    ),
}

RIGHT = model_answers("02")
FOLLOW_THROUGH = {
    NAME: solved(fgsm="from attack import *", project_linf="", pgd=""),
    "attack.py": "\n".join(["import numpy as np", WRONG_FGSM, RIGHT["project_linf"], RIGHT["pgd"]]),
}


def write_submissions(directory, submissions):
    files = {f"{name}/{path}": f[path] for name, f in submissions.items() for path in f}
    return write_class(directory, files)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    root = tmp_path_factory.mktemp("helpers")
    submissions = CORRECT | {name: case[0] for name, case in WRONG.items()}
    submissions["follow-through"] = FOLLOW_THROUGH
    return Graded(write_submissions(root / "in", submissions), root / "out")


@pytest.mark.parametrize("name", CORRECT)
def test_correct_answer_earns_full_points(graded, name):
    assert graded.lost(name) == {}, graded.message(name, "error_rate")


@pytest.mark.parametrize("name", WRONG)
def test_wrong_answer_fails_alone_with_its_cause(graded, name):
    assert graded.lost(name) == {"error_rate": "failed"}
    assert WRONG[name][1] in graded.message(name, "error_rate")


def test_missing_helper_file_is_flagged_for_review(graded):
    standing = next(s for s in graded.summary.standings if s.result.student.name == "not-handed-in")
    assert standing.open_reviews


def test_follow_through_reaches_into_helper_files(graded):
    assert graded.lost("follow-through") == {"fgsm": "failed"}
    assert "follow-through" in graded.message("follow-through", "pgd")


def test_work_shows_the_helper_file_only_with_the_answer_that_uses_it(graded):
    work = graded.result("imported").work
    assert (
        work["error_rate"] == f"{IMPORT}\n\n# ---- Helper file helpers.py ----\n{ERROR_RATE[:-1]}"
    )
    assert work["fgsm"] == RIGHT["fgsm"]


def test_changed_helper_file_is_graded_again(tmp_path):
    for helper, lost in ((ERROR_RATE.replace("<=", ">"), ["error_rate"]), (ERROR_RATE, [])):
        write_submissions(tmp_path / "in", {"student": build_submission(IMPORT, helper)})
        assert list(Graded(tmp_path / "in", tmp_path / "out").lost("student")) == lost


def test_unconfined_students_do_not_share_helper_files(tmp_path):
    submissions = {"a": CORRECT["imported"], "b": WRONG["not-handed-in"][0]}
    source = write_submissions(tmp_path / "in", submissions)
    graded = Graded(source, tmp_path / "out", confined=False, workers=1)
    assert (graded.lost("a"), graded.lost("b")) == ({}, {"error_rate": "failed"})


def test_torch_decorators_and_a_local_named_robustness(tmp_path):
    answer = """
        import torch
        {definition}
        def robust_accuracy(model, x, y, attack):
            robustness = model(attack(model, x, y)).argmax(1) == y
            return average(robustness.float()).item()
        """
    body = "def average(values: torch.Tensor) -> torch.Tensor:\n    return values.mean()"
    definitions = {
        "compile": f"@torch.compile\n{body}",
        "compile-with-options": f"@torch.compile(mode='max-autotune')\n{body}",
        "autograd-function": "class Mean(torch.autograd.Function):\n"
        "    forward = staticmethod(lambda context, values: values.mean())\naverage = Mean.apply",
    }
    notebooks = {
        name: solved("03", robust_accuracy=textwrap.dedent(answer).format(definition=definition))
        for name, definition in definitions.items()
    }
    files = {f"{name}/lab.ipynb": notebook for name, notebook in notebooks.items()}
    graded = Graded(write_class(tmp_path / "in", files), tmp_path / "out")
    messages = {name: graded.message(name, "robust_accuracy") for name in definitions}
    assert messages == dict.fromkeys(definitions, "Correct.")
