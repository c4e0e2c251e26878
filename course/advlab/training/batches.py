"""An epoch's shuffled and augmented batches."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from advlab.data.labelled import Labelled
from advlab.training.recipe import Recipe


class BatchLoader:
    """Each iteration is one epoch, drawn from the global generator, on the device of `data`.

    With `worker_count` processes, augmentation runs on the CPU while the device trains.
    """

    def __init__(self, data: Labelled, recipe: Recipe, worker_count: int = 0) -> None:
        self._data, self._recipe = data, recipe
        self._requests: list[tuple[int, list[int]]] = []
        self._workers = None
        if worker_count and recipe.augment:
            self._workers = DataLoader(
                _AugmentedBatches(data.to("cpu"), recipe.augment),
                batch_size=None,
                sampler=self._requests,
                num_workers=worker_count,
                persistent_workers=True,
                pin_memory=data.x.is_cuda,
                generator=torch.Generator(),  # or the first epoch alone would draw a seed
            )

    def __len__(self) -> int:
        return math.ceil(len(self._data) / self._recipe.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        data, recipe, device = self._data, self._recipe, self._data.x.device
        order = torch.randperm(len(data))
        if self._workers is None:
            for indices in order.to(device).split(recipe.batch_size):
                x, y = data.x[indices], data.y[indices]
                yield recipe.augment(x, y) if recipe.augment else (x, y)
            return
        seeds = torch.randint(2**31, (len(self),)).tolist()
        batches = (indices.tolist() for indices in order.split(recipe.batch_size))
        self._requests[:] = zip(seeds, batches, strict=True)
        for x, y in self._workers:
            yield x.to(device, non_blocking=True), y.to(device, non_blocking=True)


class _AugmentedBatches(Dataset):
    """A request carries its own seed, so the batch does not depend on which worker makes it."""

    def __init__(
        self, data: Labelled, augment: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
    ) -> None:
        self._data, self._augment = data, augment

    def __getitem__(self, request: tuple[int, list[int]]) -> tuple[Tensor, Tensor]:
        seed, indices = request
        torch.default_generator.manual_seed(seed)
        return self._augment(self._data.x[indices], self._data.y[indices])
