"""One run: train, pick the best epoch on the validation images, and attack on the test images."""

import copy
import functools
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from advlab.attacks import evaluate, pgd
from advlab.data.labelled import Labelled
from advlab.device import pick_device
from advlab.disk import whole
from advlab.long_tail.augment import Augment
from advlab.long_tail.losses import BalancedLoss, Counts, RoBalLoss
from advlab.long_tail.networks import network
from advlab.long_tail.schedules import SCHEDULES
from advlab.long_tail.scoring import named_attack, per_class_accuracy
from advlab.models.small import seeded
from advlab.studies.files import versions
from advlab.studies.images import Images
from advlab.studies.settings import Settings
from advlab.training import Batch, Epoch, Recipe, train

_MAX_LOADER_WORKERS = 8


def recipe(settings: Settings, counts: Counts) -> Recipe:
    s = settings
    robal = RoBalLoss(counts, m0=s.m0, tau_b=s.tau_b, tau_m=s.tau_m, beta=s.beta)
    return Recipe(
        epochs=s.epochs,
        batch_size=s.batch_size,
        learning_rate=s.learning_rate,
        loss=robal if s.cosine else BalancedLoss(counts, s.tau_b),
        attack=pgd(s.eps, s.steps, s.step_size),
        augment=Augment(s.augmentation, s.pool, s.crop_and_flip, len(counts)),
        optimizer=functools.partial(torch.optim.SGD, momentum=0.9, weight_decay=s.weight_decay),
        schedule=SCHEDULES[s.schedule],
        seed=s.seed,
    )


def run(settings: Settings, images: Images, folder: Path) -> dict[str, Any]:
    """What `advlab.studies.results` describes. A stopped run goes on from the files in `folder`."""
    device, classes = pick_device(), images.train.classes
    counts = images.train.y.bincount().to(device)  # a copy at each step would stall a GPU
    _, channels, height, width = images.train.x.shape
    shape = (channels, height, width)
    model = network(settings.network, settings.cosine, shape, len(classes), settings.seed)
    model.to(device)
    training_recipe = recipe(settings, counts)
    peak = peak_bytes(model, training_recipe, images.train[: training_recipe.batch_size].to(device))

    def save_best_weights(history: list[Epoch]) -> None:
        print(f"Epoch {len(history)} of {training_recipe.epochs}: {history[-1]}", flush=True)
        if best_epoch(history) == len(history):
            with whole(folder / "best.pt") as partial:
                torch.save(model.state_dict(), partial)

    is_long_gpu_run = device.type == "cuda" and settings.data == "cifar10"
    augments_on_cpu = is_long_gpu_run and settings.augmentation != "none"
    torch.backends.cudnn.benchmark = is_long_gpu_run
    history = train(
        model,
        images.train,
        training_recipe,
        images.validation,
        folder / "last.pt",
        save_best_weights,
        compiled=is_long_gpu_run,
        loader_workers=min(_MAX_LOADER_WORKERS, os.cpu_count() or 1) if augments_on_cpu else 0,
    )
    torch.backends.cudnn.benchmark = False  # `evaluate` varies its batch sizes
    best = last = scores(model, images.test.to(device), settings)
    if best_epoch(history) < training_recipe.epochs:
        model.load_state_dict(torch.load(folder / "best.pt", "cpu", weights_only=True))
        best = scores(model, images.test.to(device), settings)
    return {
        "settings": settings.plain(),
        "versions": versions(),
        "device": device.type,
        "data": images.name,
        "classes": classes,
        "counts": counts.tolist(),
        "test_counts": images.test.y.bincount().tolist(),
        "curves": _curves(history, training_recipe),
        "best_epoch": best_epoch(history),
        "best": best,
        "last": last,
        "cpu_seconds": _short(sum(epoch.cpu_seconds for epoch in history)),
        "seconds": _short(sum(epoch.seconds for epoch in history)),
        "peak_bytes": peak,
    }


def best_epoch(history: list[Epoch]) -> int:
    robust = [epoch.attacked_accuracy or 0 for epoch in history]
    return robust.index(max(robust)) + 1


def scores(model: nn.Module, test: Labelled, settings: Settings) -> dict[str, list[float]]:
    """Accuracy by class: clean, under each attack alone, and under the worst for each image."""
    right: dict[str, Tensor] = {}
    for name in settings.attacks:
        with seeded(settings.seed):
            attack = named_attack(name, settings.eps, settings.test_steps)
            outcome = evaluate(model, test.x, test.y, attack)
        right |= {"clean": outcome.correct, name: outcome.robust}
    right["worst"] = torch.stack(list(right.values())).all(0)
    return {
        name: [_short(share) for share in per_class_accuracy(mask, test.y, len(test.classes))]
        for name, mask in right.items()
    }


def peak_bytes(model: nn.Module, training_recipe: Recipe, batch: Labelled) -> int:
    """What a step holds as backward starts. Counted, since a process's size is mostly libraries."""
    model, kept = copy.deepcopy(model).train(), {}

    def count(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        kept[storage.data_ptr()] = storage
        return tensor.detach()

    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(count, lambda each: each):
        training_recipe.loss(model, Batch(batch.x.clone(), batch.y.clone(), batch.x.clone(), 0))
    for weight in model.parameters():
        kept.pop(weight.untyped_storage().data_ptr(), None)
    weights = sum(weight.nbytes for weight in model.parameters())
    return 3 * weights + sum(storage.nbytes() for storage in kept.values())


def _curves(history: list[Epoch], training_recipe: Recipe) -> dict[str, list[float]]:
    curves: dict[str, list[Any]] = {
        "rate": [
            training_recipe.learning_rate * training_recipe.schedule(i / training_recipe.epochs)
            for i in range(training_recipe.epochs)
        ],
        "loss": [epoch.loss for epoch in history],
        "clean": [epoch.accuracy for epoch in history],
        "robust": [epoch.attacked_accuracy for epoch in history],
    }
    return {name: [_short(value) for value in curve] for name, curve in curves.items()}


def _short(value: float | Tensor) -> float:
    return float(f"{value:.4g}")
