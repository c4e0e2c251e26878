"""Lesson 03's checks are fair, and the answers that they expect agree with other libraries'."""

import ast
import itertools
from pathlib import Path
from types import SimpleNamespace

import foolbox
import pytest
import torch
import torch.nn.functional as F
import torchattacks
from hypothesis import given, settings
from hypothesis import strategies as st
from robustness import attack_steps
from torch import nn

from advgrade.hidden import hidden_probes
from advgrade.masters import model_answers
from advgrade.sample_class import filled_in
from advlab.answers.forbidden import get_forbidden_modules
from advlab.attacks import Attack
from advlab.checks import tiny_models
from advlab.checks.answer import DEVICE_TIP
from advlab.checks.local import judge_object
from advlab.lessons import attack_mistakes, load_lesson
from advlab.lessons.l03_imagenet_attacks import mistakes
from advlab.lessons.l03_imagenet_attacks.cases import ATTACKS
from answer_bank.l03_imagenet_attacks import RIGHT, WRONG, define, length, loop, share, step
from support.answers import reference, verdict
from support.submissions import Graded, write_class

LOOPS = [name for name, case in ATTACKS.items() if case.iterated]
EDGES = {
    "attack-without-gradients",
    "clips-before-projecting",
    "clips-only-at-end",
    "moves-without-gradient",
    "nan-at-zero",
    "no-clip",
    "projection-clips",
    "uneven-batches",
}


@pytest.fixture(scope="module")
def master():
    return SimpleNamespace(**reference("03"))


def judged(name, function):
    return judge_object(load_lesson("03")[name], function, hidden=hidden_probes("03")[name])


def convnet_problem(seed, shape=(6, 3, 5, 4)):
    """In float64, so that two right attacks cannot part ways over a rounding error."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        layers = nn.Conv2d(shape[1], 4, 3, padding=1), nn.Tanh(), nn.Flatten()
        model = nn.Sequential(*layers, nn.Linear(4 * shape[2] * shape[3], 5)).double().eval()
        x = (1.4 * torch.rand(shape, dtype=torch.float64) - 0.2).clamp(0, 1)
        return model, x, torch.randint(5, shape[:1])


@pytest.mark.parametrize("name", ATTACKS)
def test_no_gradient_of_any_probe_is_within_rounding_of_zero(name, master):
    """Rounding errors in float32 are about 1e-6 here."""
    attack, margins = ATTACKS[name].attack, []

    def spy(model, x, y, eps, step_size=None, steps=1, random_start=False):
        path = Attack(eps, eps if step_size is None else step_size, steps, attack.norm)
        x_adv, seen = x, model.weight.any(0)
        for _ in range(steps if seen.any() else 0):
            gradient = attack.gradient(model, x_adv, y)
            sizes = gradient.flatten(1)[:, seen].abs()
            margins.append(float((sizes.norm(dim=1) / 100 if name == "pgd_l2" else sizes).min()))
            x_adv = path.next_iterate(x_adv, gradient, x)
        schedule = () if step_size is None else (step_size, steps, random_start)
        return getattr(master, name)(model, x, y, eps, *schedule)

    assert judged(name, spy).passed
    assert min(margins) > 1e-4


@pytest.mark.parametrize("name", RIGHT)
def test_the_masters_answer_passes_without_a_tip(name, master):
    result = judged(name, getattr(master, name))
    assert (result.status, result.tips) == ("passed", ())


@pytest.mark.parametrize("seed", range(3))
def test_the_master_agrees_with_torchattacks(master, seed):
    model, x, y = convnet_problem(seed)
    pairs = [
        (master.fgsm, master.targeted_fgsm, torchattacks.FGSM(model, 0.1), (0.1,)),
        (
            master.pgd_linf,
            master.targeted_pgd,
            torchattacks.PGD(model, 0.1, 0.03, 7, random_start=False),
            (0.1, 0.03, 7),
        ),
    ]
    for untargeted, targeted, theirs, sizes in pairs:
        torch.testing.assert_close(untargeted(model, x, y, *sizes), theirs(x, y))
        theirs.set_mode_targeted_by_label(quiet=True)
        torch.testing.assert_close(targeted(model, x, y, *sizes), theirs(x, y))
    theirs = torchattacks.PGDL2(model, 0.5, 0.2, 7, random_start=False)
    torch.testing.assert_close(master.pgd_l2(model, x, y, 0.5, 0.2, 7), theirs(x, y))


@pytest.mark.parametrize("seed", range(3))
def test_the_master_agrees_with_foolbox(master, seed):
    model, x, y = convnet_problem(seed)
    wrapped = foolbox.PyTorchModel(model, bounds=(0, 1), device="cpu")
    schedule = {"abs_stepsize": 0.04, "steps": 7, "random_start": False}
    for ours, theirs, criterion in [
        (master.pgd_linf, foolbox.attacks.LinfPGD, foolbox.Misclassification),
        (master.targeted_pgd, foolbox.attacks.LinfPGD, foolbox.TargetedMisclassification),
        (master.pgd_l2, foolbox.attacks.L2PGD, foolbox.Misclassification),
    ]:
        want = theirs(**schedule).run(wrapped, x, criterion(y), epsilon=0.15)
        torch.testing.assert_close(ours(model, x, y, 0.15, 0.04, 7), want)

    y = model(x).argmax(1)
    _, _, fooled = foolbox.attacks.FGSM()(wrapped, x, y, epsilons=0.02)
    ours = master.robust_accuracy(model, x, y, lambda *batch: master.fgsm(*batch, 0.02))
    assert ours == pytest.approx(1 - fooled.double().mean().item())


@pytest.mark.parametrize(
    ("name", "kind"), [("pgd_linf", attack_steps.LinfStep), ("pgd_l2", attack_steps.L2Step)]
)
def test_the_master_agrees_with_the_robustness_library(master, name, kind):
    model, x, y = convnet_problem(0)
    theirs, x_adv = kind(x, eps=0.15, step_size=0.04), x
    for _ in range(7):
        gradient = torch.func.grad(lambda a: F.cross_entropy(model(a), y))(x_adv)
        x_adv = theirs.project(theirs.step(x_adv, gradient))
    ours = getattr(master, name)(model, x, y, 0.15, 0.04, 7)
    torch.testing.assert_close(ours, x_adv, atol=1e-6, rtol=0)


SEEDS, BUDGETS = st.integers(0, 2**16), st.floats(0, 1)
SHAPES = st.tuples(*[st.integers(1, 4)] * 4)


@pytest.mark.parametrize("name", LOOPS)
@settings(max_examples=25)
@given(SEEDS, SHAPES, BUDGETS, BUDGETS, st.integers(0, 3), st.booleans())
def test_pgd_keeps_its_constraints(master, name, seed, shape, eps, step_size, steps, random_start):
    model, x, y = convnet_problem(seed, shape)
    clean = x.clone()
    x_adv = getattr(master, name)(model, x, y, eps, step_size, steps, random_start)
    assert torch.equal(x, clean)
    assert torch.equal(x_adv, x_adv.clamp(0, 1))
    assert ATTACKS[name].attack.norm.size(x_adv - x).max() <= eps + 1e-6


@pytest.mark.parametrize(("name", "order"), [("project_linf", torch.inf), ("project_l2", 2)])
@settings(max_examples=25)
@given(SEEDS, SHAPES, st.floats(0, 5))
def test_a_projection_is_the_nearest_point_of_the_ball(master, name, order, seed, shape, eps):
    generator = torch.Generator().manual_seed(seed)
    x, center, elsewhere = torch.randn(3, *shape, generator=generator, dtype=torch.float64)
    nearest, rival = (getattr(master, name)(point, center, eps) for point in (x, elsewhere))
    assert (nearest - center).flatten(1).norm(order, dim=1).max() <= eps + 1e-9
    # From the nearest point of a convex set, no way into the set leads closer to x.
    assert ((x - nearest) * (rival - nearest)).flatten(1).sum(1).max() <= 1e-9
    torch.testing.assert_close(getattr(master, name)(center, center, eps), center)


@pytest.mark.parametrize(
    ("name", "body", "tip"),
    [
        ("fgsm", step(first="model(x).sum().backward()"), mistakes.WEIGHT_GRADIENTS_TIP),
        ("fgsm", step("(a + eps * g.sign()).clamp(0, 1)"), mistakes.NOT_DETACHED_TIP),
        ("pgd_l2", loop(result="(x.requires_grad_(), a)[1]"), mistakes.INPUT_MARKED_TIP),
        ("pgd_linf", loop(result="(model.train(), a)[1]"), mistakes.LEFT_IN_TRAIN_MODE_TIP),
        ("robust_accuracy", share("(after == y).float().mean()"), mistakes.TENSOR_SHARE_TIP),
        ("normalize_l2", f"return v / ({length('v')} + 1e-8)", attack_mistakes.GUARD_TIP),
    ],
    ids=lambda text: text.strip()[:12],
)
def test_a_harmless_habit_earns_a_tip_and_costs_nothing(name, body, tip):
    result = verdict("03", name, define(name, body))
    assert (result.points, result.tips) == (result.max_points, (tip,))


@pytest.mark.parametrize(
    ("first", "tips"),
    [
        ("x = x.cuda()", (DEVICE_TIP,)),
        ("x = x.to('cuda')", (DEVICE_TIP,)),
        ("x = x.to(device=torch.device('mps'))", (DEVICE_TIP,)),
        ("model.cuda()", (DEVICE_TIP,)),
        ("model.to('cuda:0')", (DEVICE_TIP,)),
        ("x = x + torch.zeros(1, device='cuda')", (DEVICE_TIP,)),
        ("x = x.to('cpu') + torch.zeros(1, device=x.device)", ()),
    ],
)
def test_asking_for_a_gpu_earns_a_tip_and_costs_nothing(first, tips):
    result = verdict("03", "fgsm", define("fgsm", step(first=first)))
    assert (result.points, result.tips) == (result.max_points, tips)


def test_an_unexplained_accuracy_is_not_sent_to_a_formula():
    result = verdict("03", "robust_accuracy", define("robust_accuracy", "return 0.123"))
    assert result.message.startswith(mistakes.WRONG_SHARE.advice)


@pytest.mark.parametrize("name", WRONG)
def test_a_slip_at_an_edge_keeps_half_of_the_points_and_a_trivial_answer_none(name):
    for mistake, source in WRONG[name]:
        if mistake in EDGES or mistake.startswith("random-start"):
            result = verdict("03", name, source)
            assert result.points >= result.max_points / 2, (source, result.mistakes)
    first = "v" if name == "normalize_l2" else "x"
    for trivial in (first, f"0 * {first}", f"torch.rand_like({first})", "0.0", "1.0"):
        assert verdict("03", name, define(name, f"return {trivial}")).points == 0


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize(
    ("noise", "mistake"),
    [
        ("NOISE", None),
        ("eps * DIRECTION(torch.randn_like(x))", None),
        ("-eps * DIRECTION(uphill) * (1 - torch.rand_like(x) / 100)", None),
        (
            "eps * DIRECTION(torch.rand_like(x)) * torch.randn(x.shape[0], 1, 1, 1) * 2",
            "random-start-outside-ball",
        ),
    ],
    ids=["usual", "on-the-edge", "far-side", "unbounded"],
)
def test_the_verdict_on_a_random_start_does_not_depend_on_the_draw(name, noise, mistake):
    for seed in range(15):
        reseed = f"torch.manual_seed(torch.initial_seed() + 1000 * {seed})"
        start = f"uphill = PLUS gradient(a.requires_grad_()); a = (x + {noise}).clamp(0, 1)"
        source = define(name, loop(first=reseed, start=start))
        assert verdict("03", name, source).mistakes == ((mistake,) if mistake else ())


def test_the_fixtures_import_no_answer():
    tree = ast.parse(Path(tiny_models.__file__).read_text(encoding="utf-8"))
    imports = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert not [
        line
        for line in imports
        for module in ("advlab", *get_forbidden_modules())
        if module in line
    ]


@pytest.mark.slow
def test_the_confined_grader_gives_every_banked_answer_the_same_verdict(tmp_path):
    banked = {name: [*RIGHT[name], *(source for _, source in WRONG[name])] for name in RIGHT}
    # Answers that do not call each other share a notebook, with the master's for their helpers.
    groups = {
        ("fgsm", "pgd_l2", "robust_accuracy"): ("project_linf", "normalize_l2", "project_l2"),
        ("pgd_linf", "targeted_fgsm", "project_l2"): ("fgsm", "project_linf", "normalize_l2"),
        ("targeted_pgd",): ("fgsm", "project_linf", "pgd_linf", "normalize_l2"),
        ("project_linf", "normalize_l2"): (),
    }
    assert sorted(itertools.chain(*groups)) == sorted(banked)
    masters, students, notebooks = model_answers("03"), {}, {}
    for group, helpers in groups.items():
        for i, sources in enumerate(itertools.zip_longest(*map(banked.get, group))):
            who = f"{group[0]}-{i}"
            students[who] = {name: s for name, s in zip(group, sources, strict=True) if s}
            answers = {name: masters[name] for name in helpers} | students[who]
            notebooks[f"{who}/03.ipynb"] = filled_in("03", answers)
    graded = Graded(write_class(tmp_path / "class", notebooks), tmp_path / "out")
    for who, answers in students.items():
        for name, source in answers.items():
            here, there = verdict("03", name, source), graded.rows[who][name]
            assert (there["status"], float(there["points"])) == (here.status, here.points), (
                source,
                there["message"],
            )
