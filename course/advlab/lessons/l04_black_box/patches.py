"""Probes for pasting a patch, and for one step of training it."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator

from advlab.checks.answer import Answer
from advlab.checks.exercise import Probe, Wrong
from advlab.checks.expect import expect_array, expect_close, expect_unchanged
from advlab.checks.fixtures_l04 import Slideshow
from advlab.checks.plain import Fixture
from advlab.checks.tiny_models import Ripples
from advlab.lessons import attack_mistakes as known
from advlab.lessons.calls import expect_gradients, expect_no_writes
from advlab.lessons.inputs import TOLERANCE, Shape, tensor
from advlab.lessons.l04_black_box import mistakes as m


def judge_paste(answer: Answer, rng: Generator, shape: Shape, levels: list[float]) -> None:
    """The mask takes its values from `levels`."""
    x, canvas = tensor(rng.uniform(0.05, 0.95, (2, *shape)))
    values = rng.permutation(np.resize(levels, x[:, 0].numel()))
    mask = tensor(values).view_as(x[:, :1])
    lookalikes = [
        (m.PATCH_ADDED, lambda: x + mask * canvas),
        (m.PATCH_ADDED, lambda: (x + mask * canvas).clamp(0, 1)),
        (m.MASK_INVERTED, lambda: canvas.lerp(x, mask)),
        (m.CANVAS_NOT_MASKED, lambda: (1 - mask) * x + canvas),
        *((m.HARD_MASK, lambda t=t: canvas.where(mask > t, x)) for t in (0, 0.5, 0.99)),
    ]
    expect_close(answer(x, canvas, mask), x.lerp(canvas, mask), lookalikes, tolerance=TOLERANCE)
    arguments = {"x": x, "canvas": canvas, "mask": mask}
    expect_no_writes(answer, arguments)
    expect_gradients(answer, torch.lerp, arguments, ["canvas"])


def _sharp_edges(answer: Answer, rng: Generator) -> None:
    judge_paste(answer, rng, (2, 3, 2, 3), [0, 1])


def _soft_edges(answer: Answer, rng: Generator) -> None:
    judge_paste(answer, rng, (2, 3, 2, 3), [0, 0.25, 0.75, 1])


def judge_step(answer: Answer, rng: Generator, shape: Shape, draws: int, blind: int = 0) -> None:
    """The patch is one pixel smaller than the images each way.

    The model ignores the first `blind` values of an image, and the first view lays the patch there.
    """
    count, channels, height, width = shape
    target, step_size = int(rng.integers(1, 4)), round(rng.uniform(0.1, 0.2), 2)
    views = [(draw % 2, draw // 2 % 2, rng.uniform(0.6, 1)) for draw in range(draws)]
    while True:
        weight = tensor(rng.normal(0, 0.4, (4, channels * height * width)))
        weight[:, :blind] = 0
        x = tensor(rng.uniform(0, 1, shape))
        patch = tensor(rng.choice([0.03, 0.4, 0.6, 0.97], (channels, height - 1, width - 1)))
        model, place, marked = Ripples(weight, 5.0), Slideshow(views), patch.clone()
        marked.requires_grad_()
        targets = torch.full((count,), target)
        losses = [F.cross_entropy(model(place(marked, x)), targets) for _ in views]
        each = torch.stack([torch.autograd.grad(loss, marked)[0] for loss in losses])
        if each.mean(0).flatten()[blind:].abs().min() > 1e-3:
            break

    def moved(direction: torch.Tensor) -> torch.Tensor:
        return (patch - step_size * direction).clamp(0, 1)

    mean = each.mean(0)
    fixtures = Fixture(Ripples, (weight, 5.0)), Fixture(Slideshow, (views,))
    got = answer(fixtures[0], patch, x, target, fixtures[1], draws, step_size)
    got = expect_array(got, tuple(patch.shape))
    expect_unchanged(answer, 1, patch, "patch")
    expect_unchanged(answer, 2, x, "x")
    if answer.after[4] != draws:
        raise Wrong(m.DRAW_COUNT, f"Here draws = {draws}.")
    lookalikes = [
        (known.NO_STEP, lambda: patch),
        (known.AWAY_FROM_TARGET, lambda: moved(-mean.sign())),
        (known.NO_CLIP, lambda: patch - step_size * mean.sign()),
        *(
            (known.MOVES_WITHOUT_GRADIENT, lambda s=s: moved(mean.sign() + s * (mean == 0)))
            for s in (-1, 1)
        ),
        (m.LAST_DRAW_ONLY, lambda: moved(each[-1].sign())),
        (m.SIGNS_SUMMED, lambda: moved(each.sign().mean(0))),
        (m.SIGNS_SUMMED, lambda: moved(each.sign().sum(0).sign())),
        *((known.RAW_GRADIENT, lambda k=k: moved(k * mean)) for k in (1, draws, draws * count)),
    ]
    given = f"With {draws} draws and step_size = {step_size:g}"
    expect_close(got, moved(mean.sign()), lookalikes, given=given, tolerance=TOLERANCE)


def _three_views(answer: Answer, rng: Generator) -> None:
    judge_step(answer, rng, (2, 3, 4, 5), draws=3)


PASTE_PATCH = (Probe(_sharp_edges), Probe(_soft_edges, cost=0.25))
PATCH_STEP = (Probe(_three_views),)
