"""Minibatch training on images that fit in memory."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from advlab.attacks.ascent import Attack, eval_mode, require_images
from advlab.attacks.tuning import tuned_in_place
from advlab.data.labelled import Labelled
from advlab.models.small import seeded
from advlab.training.batches import BatchLoader
from advlab.training.checkpoint import Checkpoint
from advlab.training.compilation import CompiledAttack
from advlab.training.recipe import Batch, Recipe

type BoundAttack = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Epoch:
    """The accuracies are on the validation images, clean and under the recipe's attack."""

    loss: float
    seconds: float
    cpu_seconds: float
    accuracy: float | None = None
    attacked_accuracy: float | None = None


def train(
    model: nn.Module,
    data: Labelled,
    recipe: Recipe,
    validation: Labelled | None = None,
    checkpoint: str | Path | None = None,
    after_epoch: Callable[[list[Epoch]], None] | None = None,
    *,
    compiled: bool = False,
    loader_workers: int = 0,
) -> list[Epoch]:
    """Train `model` in place, on its own device, and leave it in eval mode.

    With `checkpoint`, a run that was stopped goes on from its last finished epoch, to the same end.
    `after_epoch` gets the history so far, before the checkpoint is saved. `compiled` and
    `loader_workers` are for long runs on a GPU: see `compilation` and `BatchLoader`.
    """
    require_images(data.x, data.y)
    data = data.to(next(model.parameters()).device)
    optimizer = recipe.optimizer(model.parameters(), recipe.learning_rate)
    saved = Checkpoint(checkpoint, model, data, recipe) if checkpoint else None
    history = [Epoch(**epoch) for epoch in saved.restore(optimizer)] if saved else []
    loader, attack = (
        BatchLoader(data, recipe, loader_workers),
        _bind_attack(model, recipe, compiled),
    )
    full_batch_model = cast(nn.Module, torch.compile(model, dynamic=False)) if compiled else model
    total, done = recipe.epochs * len(loader), len(history) * len(loader)
    with tqdm(desc="Training", total=total, initial=done, delay=1, leave=False) as bar:
        for epoch in range(len(history), recipe.epochs):
            # A seed for each epoch, so that resuming needs no generator's state.
            with seeded(recipe.seed * 100_003 + epoch), torch.enable_grad():
                start, cpu_start, losses = time.perf_counter(), time.process_time(), []
                model.train()
                for step, (x, y) in enumerate(loader):
                    batch = Batch(x, y, attack(x, y), (epoch + step / len(loader)) / recipe.epochs)
                    # The short last batch is not worth a second compilation.
                    network = full_batch_model if len(x) == recipe.batch_size else model
                    losses.append(_update_weights(network, optimizer, recipe, batch))
                    bar.update()
                loss = torch.stack(losses).mean().item()
                times = time.perf_counter() - start, time.process_time() - cpu_start
                if not math.isfinite(loss):
                    raise FloatingPointError(f"The loss is {loss} in epoch {epoch + 1}.")
                history.append(Epoch(loss, *times, *_validate(model, validation, recipe, attack)))
            if after_epoch:
                after_epoch(history)
            if saved:
                saved.save(optimizer, [asdict(each) for each in history])
    model.eval().zero_grad()
    return history


@torch.no_grad()
def accuracy(model: nn.Module, data: Labelled) -> float:
    data = data.to(next(model.parameters()).device)
    with eval_mode(model):
        predictions = torch.cat([model(x).argmax(1) for x in data.x.split(256)])
    return int((predictions == data.y).sum()) / len(data)


def _bind_attack(model: nn.Module, recipe: Recipe, compiled: bool) -> BoundAttack:
    attack = recipe.attack
    if attack is None:
        return lambda x, y: x
    if isinstance(attack, Attack) and attack.restarts == 1:
        if compiled:
            return CompiledAttack(attack, model, recipe.batch_size)
        attack = attack.run_steps  # calling the attack itself would copy the weights every time

    def attack_batch(x: Tensor, y: Tensor) -> Tensor:
        require_images(x, y)
        with eval_mode(model), tuned_in_place(model, x.device):
            return attack(model, x, y).detach()

    return attack_batch


def _update_weights(
    model: nn.Module, optimizer: torch.optim.Optimizer, recipe: Recipe, batch: Batch
) -> Tensor:
    for group in optimizer.param_groups:
        group["lr"] = recipe.learning_rate * recipe.schedule(batch.progress)
    optimizer.zero_grad()  # after the attack, which may have left gradients on the weights
    loss = recipe.loss(model, batch)
    loss.backward()
    optimizer.step()
    return loss.detach()


def _validate(
    model: nn.Module, data: Labelled | None, recipe: Recipe, attack: BoundAttack
) -> list[float]:
    if data is None:
        return []
    data = data.to(next(model.parameters()).device)
    if recipe.attack is None:
        return [accuracy(model, data)]
    batches = zip(data.x.split(256), data.y.split(256), strict=True)
    x_adv = torch.cat([attack(x, y) for x, y in batches])
    return [accuracy(model, data), accuracy(model, Labelled(x_adv, data.y, data.classes))]
