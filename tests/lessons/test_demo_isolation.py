"""No answer's side effect and no learner's cell changes what a demo shows."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from advgrade import build
from advgrade.editions import worked_edition
from advlab.answers.template import load_template
from advlab.lessons import load_lesson

# Each lesson's cheapest demos that share variables, by a part of their source.
DEMOS = {
    "01": ["toy_eps =", "random_deltas =", "both_filters ="],
    "02": ["toy_weights, toy_bias =", "attacked = fgsm(toy", "def random_problem", "radii = np"],
    "03": ["photos, names =", "def outcome"],
    "04": ["def stick", "plain, opening ="],
    "05": ["def stored", "def input_gradient", "rounding, inner ="],
    "06": ["trials, risk ="],
    "07": ["setting = zoo", "show_rate_coding(", "steady =", "potentials ="],
    "08": ["places =", "study = STUDIES", "copies = levels"],
    "09": ["source, settings =", "small_pool ="],
}

MUTATE_VALUE = """
def mutate_value(value):
    if hasattr(value, "parameters"):
        value.train()
        mutate_value([parameter.data for parameter in value.parameters()])
    elif hasattr(value, "shape") and value.shape:
        getattr(value, "data" if hasattr(value, "grad") else "T")[...] = 0
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            mutate_value(item)
        value.clear()
    elif hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        mutate_value(list(vars(value).values()))
"""

FGSM_WITH_SIDE_EFFECTS = """
def fgsm(model, x, y, eps):
    x.requires_grad = True
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    return (x + eps * x.grad.data.sign()).clamp(0, 1)


def pgd_linf(model, x, y, eps, step_size, steps, random_start=False):
    x_adv = x.clone()
    if random_start:
        x_adv = (x + torch.empty_like(x).uniform_(-eps, eps)).clamp(0, 1)
    for _ in range(steps):
        x_adv = project_linf(fgsm(model, x_adv.detach(), y, step_size), x, eps)
    return x_adv
"""


def load_cells(lesson, *fragments):
    """The set-up and answer cells, and the demos that contain these fragments."""
    cells = [c for c in worked_edition(load_lesson(lesson)).cells if c.cell_type == "code"]
    given = [c for c in cells if "setup" in c.metadata.get("tags", ()) or c.id.endswith("-answer")]
    demos = [c for c in cells if c not in given and any(f in c.source for f in fragments)]
    assert all(any(fragment in demo.source for demo in demos) for fragment in fragments)
    return [cell.source for cell in given], [cell.source for cell in demos]


def run_cells(sources):
    """Each cell's text and figures, from one kernel. Progress bars are left out."""
    notebook = nbformat.v4.new_notebook(cells=[new_code_cell(source) for source in sources])
    build.execute(notebook)
    outputs = [[o.get("text") or o.data for o in cell.outputs] for cell in notebook.cells]
    return [[output for output in cell if "widget-view" not in str(output)] for cell in outputs]


def write_learner_cell(lesson):
    """Overwrites the contents of every variable of the lesson, and rebinds each and some builtins."""
    template = load_template(lesson)
    imports_and_functions = {
        name for each in template.setup if each.kind != "assignment" for name in each.binds
    }
    names = sorted(template.demo_names - imports_and_functions)
    lines = [f"if {n!r} in globals():\n    mutate_value({n})\n{n} = None" for n in names]
    return "\n".join([*lines, "print = None"])


@pytest.mark.slow
@pytest.mark.parametrize("lesson", list(DEMOS))
def test_learner_cells_change_no_demo(lesson):
    given, demos = load_cells(lesson, *DEMOS[lesson])
    interleaved = [cell for demo in demos for cell in (write_learner_cell(lesson), demo)]
    outputs = run_cells([*given, MUTATE_VALUE, *demos, *interleaved])
    expected, actual = outputs[len(given) + 1 :][: len(demos)], outputs[-len(interleaved) :][1::2]
    assert any(expected) and "waits for" not in str(expected)
    assert actual == expected


@pytest.mark.slow
def test_a_correct_answers_side_effects_change_no_demo():
    given, (*loading, table) = load_cells("03", "photos, names =", "both = (", "ladder = {")
    *_, expected, _, actual = run_cells([*given, *loading, table, FGSM_WITH_SIDE_EFFECTS, table])
    assert "PGD-5" in "".join(expected)
    assert "".join(actual) == "".join(expected)


def test_a_binding_added_to_a_demo_does_not_outlast_it():
    given, (demo,) = load_cells("01", "random_deltas =")
    *_, expected, edited, actual = run_cells([*given, demo, f"w *= 2\neps = 0.1\n{demo}", demo])
    assert actual == expected != edited


def test_demos_and_learner_cells_share_what_they_should():
    given, (demo,) = load_cells("01", "toy_eps =")
    edited_demo = demo.replace("toy_eps = 0.4", "toy_eps = my_eps") + "\nadded = 7"
    outputs = run_cells(
        [
            *given,
            "best_in_disc = 'mine'",
            demo,
            "best_in_box[:] = 0\nprint(toy_eps, best_in_disc)\nmy_eps = 1",
            edited_demo,
            "print(toy_eps, best_in_box, added)",
            f"%%capture captured\n{demo}",
            "print(toy_eps, len(captured.outputs))",
        ]
    )
    original, before_edit, edited, after_edit, _, after_capture = outputs[-6:]
    assert before_edit == ["0.4 mine\n"]
    assert edited != original
    assert after_edit == ["1 [3. 0.] 7\n"]
    assert after_capture == ["0.4 1\n"]
