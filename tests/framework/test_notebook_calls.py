"""`check`, `hint` and `ready` in a live IPython shell."""

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

from advgrade.masters import model_answers
from advlab.answers.template import load_template
from answer_bank import bank
from support.submissions import ESSAY, as_bytes, solved

RIGHT = "def fgsm(grad, X, y, eps):\n    return X + eps * np.sign(grad(X, y))"


@pytest.fixture
def run():
    shell = InteractiveShell.instance(config=Config(HistoryManager={"hist_file": ":memory:"}))

    def run(*cells):
        for source in cells:
            with capture_output() as captured:
                shell.run_cell(source, store_history=True)
        return captured.stdout + "".join(output.data["text/plain"] for output in captured.outputs)

    def untouched(lesson):
        run(*(cell.source for cell in load_template(lesson).cells if cell.kind == "code"))

    run.untouched = untouched
    yield run
    InteractiveShell.clear_instance()


def test_check_follows_the_latest_definition(run):
    run.untouched("02")
    assert "not attempted" in run("check(fgsm)")
    assert "lowers the loss" in run(RIGHT.replace("+", "-"), "check(fgsm)")
    assert "passed (2 of 2" in run(RIGHT, "check(fgsm)")
    assert "passed (2 of 2" in run(
        "fgsm = lambda g, X, y, e: X + e * np.sign(g(X, y))", "check(fgsm)"
    )


def test_a_failure_points_to_the_earlier_answer_that_it_calls(run):
    run.untouched("07")
    code = "def rate_code(x, steps):\n    return (torch.rand(steps, *x.shape) > x).float()"
    through, check = bank("07").THROUGH, "check(gradient_through_time)"
    note = "calls your `rate_code`"
    assert note not in run(through, check)  # an unfinished one has its own message
    assert note in run(code, check)
    assert note not in run(code.replace(">", "<"), check)
    alone = run(bank("07").THROUGH_BY_BPDA.replace("x.grad", "-x.grad"), check)
    assert "lowers the loss" in alone
    assert note not in alone


def test_hints_come_one_at_a_time(run):
    run.untouched("02")
    first, second = run('hint("pgd")'), run("hint(pgd)")
    assert "Hint 1 of" in first
    assert "\n2. " not in first
    assert "\n2. " in second
    assert run(*['hint("pgd")'] * 4) == run('hint("pgd")')


def test_what_would_fail_in_grading_fails_in_the_notebook_too(run):
    run.untouched("02")
    template = load_template("02")
    given = {name for statement in template.setup for name in statement.binds}
    variable = min(template.demo_names - given)
    reads_demo = RIGHT.replace("return", f"_ = {variable}\n    return")
    assert f"`{variable}`, a variable from one of the notebook's demos" in run(
        reads_demo, "check(fgsm)"
    )
    borrows = "from advlab.linear.attacks import fgsm"
    assert "hands the work to `advlab.linear`" in run(borrows, "check(fgsm)")


def test_a_decimal_comma_is_named(run):
    run.untouched("01")
    assert "decimal comma" in run("clean_probability = 0,029", 'check("clean_probability")')


def test_a_check_leaves_the_learners_random_numbers_alone(run):
    run.untouched("02")
    draw = "np.random.seed(5); {}; print('drew', np.random.rand())"
    assert run(RIGHT, draw.format("pass")) in run(draw.format("check(fgsm)"))


@pytest.fixture
def set_up(run, tmp_path, monkeypatch):
    """Runs a lesson's set-up and stub cells, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)

    def set_up(lesson):
        for cell in load_template(lesson).cells:
            if "setup" in cell.metadata.get("tags", ()) or cell.key.endswith("-answer"):
                run(cell.source)

    return set_up


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        (RIGHT.replace("):", ")"), "Syntax error"),
        (RIGHT + "\nif", "Syntax error"),
        (RIGHT.replace("    return", "return"), "Syntax error"),
        ("1 / 0\n" + RIGHT, "`1 / 0` raised ZeroDivisionError"),
        ("@undefined\n" + RIGHT, "NameError"),
        ("%%capture\n1 / 0\n" + RIGHT, "ZeroDivisionError"),
    ],
)
def test_failed_cell_is_reported_in_place_of_the_old_value(run, set_up, edit, error):
    set_up("02")
    assert "passed" in run(RIGHT, "check(fgsm)")
    run(edit)
    for call in ("check(fgsm)", "assert not ready(fgsm)", "progress()"):
        output = run(call)
        assert error in output
        assert "passed" not in output
    assert "passed" in run(RIGHT, "check(fgsm)")


def test_syntax_error_in_the_name_is_traced_by_cell_id(run, set_up):
    set_up("02")
    shell = InteractiveShell.instance()
    shell.run_cell(RIGHT, store_history=True, cell_id="answer")
    shell.run_cell("what is this", store_history=True, cell_id="scratch")
    assert "passed" in run("check(fgsm)")
    shell.run_cell(RIGHT.replace("def", "df"), store_history=True, cell_id="answer")
    assert "Syntax error" in run("check(fgsm)")


def test_failed_cell_of_a_helper_function_is_reported(run, set_up):
    set_up("02")
    helper = "def sign(g):\n    return np.sign(g)"
    assert "passed" in run(helper, RIGHT.replace("np.sign", "sign"), "check(fgsm)")
    assert "The cell that defines `sign`" in run(helper + " +", "check(fgsm)")


@pytest.mark.parametrize(
    "cell", [RIGHT + "\n1 / 0", "1 / 0\nimport numpy as np", "check(fgsm", "%%time\n" + RIGHT]
)
def test_current_definition_passes_despite_other_errors(run, set_up, cell):
    set_up("02")
    assert "passed" in run(RIGHT, cell, "check(fgsm)")


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [("clean_probability", "0,029", "decimal comma"), ("threat_model", "c", 'in quotes: "c"')],
)
def test_mistyped_value_is_named_after_a_correct_one(run, set_up, name, typed, message):
    set_up("01")
    run(model_answers("01")["clean_logit"])
    assert "passed" in run(model_answers("01")[name], f'check("{name}")')
    assert message in run(f"{name} = {typed}", f'check("{name}")')


def test_unquoted_value_names_its_exercise(run, set_up):
    set_up("01")
    assert "for `attacked_logit`" in run("hint(attacked_logit)")
    assert "`threat_model`, `clean_logit`" in run("ready(threat_model, clean_logit)")
    assert "`threat_model`: passed" in run(
        model_answers("01")["threat_model"], "check(threat_model)"
    )


@pytest.mark.parametrize("function", ["check", "hint", "ready"])
def test_unknown_exercise_gets_a_message(run, set_up, function):
    set_up("01")
    assert "Did you mean `clean_logit`?" in run(f'{function}("clean_logits")')
    output = run(f"{function}(1.25)")
    assert "Name the exercise in quotes" in output
    assert "Traceback" not in output


def test_helper_file_cannot_use_the_courses_attacks(run, set_up, tmp_path):
    set_up("02")
    (tmp_path / "borrowing.py").write_text("from advlab.linear.attacks import fgsm")
    assert "hands the work to" in run("from borrowing import *", "check(fgsm)")


def test_star_import_from_another_directory_is_checked(run, set_up, tmp_path_factory, monkeypatch):
    set_up("02")
    drive = tmp_path_factory.mktemp("drive")
    (drive / "on_drive.py").write_text(f"import numpy as np\n{RIGHT}")
    monkeypatch.syspath_prepend(drive)
    assert "passed" in run("from on_drive import *", "check(fgsm)")
    assert "not attempted" in run("check(pgd)")


def test_progress_reports_a_blank_written_answer(run, set_up, tmp_path, monkeypatch):
    set_up("02")
    assert f"`{ESSAY}`: make sure" in run("progress()")
    monkeypatch.setenv("JPY_SESSION_NAME", "work/mine.ipynb")
    (tmp_path / "mine.ipynb").write_bytes(as_bytes(solved(**{ESSAY: ""})))
    assert f"`{ESSAY}`: blank in mine.ipynb" in run("progress()")
    (tmp_path / "mine.ipynb").write_bytes(as_bytes(solved()))
    assert f"`{ESSAY}`: written" in run("progress()")


def test_compiled_answer_is_checked_eagerly(run, set_up):
    set_up("03")
    answer = "@torch.compile\n" + model_answers("03")["robust_accuracy"]
    assert "passed" in run(answer, "check(robust_accuracy)")
