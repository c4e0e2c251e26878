"""Adversarial training of a ResNet-18 on CUDA: python benchmarks/gpu_training.py

Beside a plain loop around torchattacks, with the same weights, images, optimiser, PGD-10,
bfloat16, channels-last layout and cuDNN search. The images are Fashion-MNIST's, in CIFAR-10's
shape. The last epoch is timed, so compilation counts only in the total.
"""

import time
from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
import torchattacks
from torch import nn

from advlab import attacks
from advlab.attacks.tuning import has_bfloat16
from advlab.causal.study import padded_fashion
from advlab.data.labelled import Labelled
from advlab.long_tail.networks import network
from advlab.training import Recipe, train

ATTACK = attacks.pgd(8 / 255, 10, 2 / 255)
RECIPE = Recipe(2, 128, 0.02, attack=ATTACK, optimizer=partial(torch.optim.SGD, momentum=0.9))


def time_plain_loop(model: nn.Module, data: Labelled) -> float:
    attack = torchattacks.PGD(model, ATTACK.eps, ATTACK.step_size, ATTACK.steps)
    optimizer = RECIPE.optimizer(model.parameters(), RECIPE.learning_rate)
    step_count = RECIPE.epochs * len(data) / RECIPE.batch_size
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: RECIPE.schedule(step / step_count)
    )
    for _ in range(RECIPE.epochs):
        start = time.perf_counter()
        for indices in torch.randperm(len(data), device="cuda").split(RECIPE.batch_size):
            x, y = data.x[indices], data.y[indices]
            with torch.autocast("cuda", torch.bfloat16, has_bfloat16(x.device)):
                x_adv = attack(model, x, y)
            optimizer.zero_grad()
            F.cross_entropy(model(x_adv), y).backward()
            optimizer.step()
            schedule.step()
        torch.cuda.synchronize()
    return time.perf_counter() - start


def time_advlab(model: nn.Module, data: Labelled, compiled: bool) -> float:
    return train(model, data, RECIPE, compiled=compiled)[-1].seconds


def main() -> None:
    splits = padded_fashion()
    training, test = (
        replace(part, x=part.x.repeat(1, 3, 1, 1)).to("cuda")
        for part in (splits.train[: 40 * RECIPE.batch_size], splits.test[:1000])
    )
    runs = {
        "plain loop": time_plain_loop,
        "advlab": partial(time_advlab, compiled=False),
        "advlab, compiled": partial(time_advlab, compiled=True),
    }
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {len(training)} images")
    seconds = {}
    for name, time_run in runs.items():
        model, start = network("resnet18", shape=(3, 32, 32)).cuda(), time.perf_counter()
        torch.backends.cudnn.benchmark = True
        seconds[name] = time_run(model, training)
        torch.backends.cudnn.benchmark = False
        total = time.perf_counter() - start
        result = attacks.evaluate(model, test.x, test.y, ATTACK)
        ratio = seconds["plain loop"] / seconds[name]
        print(
            f"{name:<17}{seconds[name]:5.2f} s an epoch {ratio:5.2f}x"
            f"  total {total:5.1f} s  robust {result.robust_accuracy:.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
