"""Labelled images from a directory per class, and CIFAR-10."""

from pathlib import Path

import numpy as np
import torch
import torchvision
from tqdm.auto import tqdm

from advlab.data import Unavailable
from advlab.data.failures import download_failure
from advlab.data.image_file import read_square
from advlab.data.labelled import Labelled, Splits
from advlab.data.listing import class_folders, find_images
from advlab.data.settings import cache_folder, path_setting

MAX_VALUES = 2**30  # 4 GB as float32
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


def load_class_folders(directory: str | Path, side: int, limit: int | None = None) -> Labelled:
    """RGB squares from `directory/<class>/`, interleaved; at most `limit` of them.

    Classes count in sorted order, with numbers by value.
    """
    files_by_class = list_class_images(Path(directory).expanduser())
    files = [(path, label) for label, paths in enumerate(files_by_class.values()) for path in paths]
    if limit is not None and len(files) > limit:
        class_sizes = [len(paths) for paths in files_by_class.values()]
        files = [files[index] for index in _sample_by_class(class_sizes, limit)]
    if len(files) * 3 * side**2 > MAX_VALUES:
        raise ValueError(f"{len(files):,} images of {side}×{side} need over 4 GB. Use fewer.")
    progress = tqdm(files, "Reading", unit=" images", delay=2, leave=False)
    pixels = np.stack([np.asarray(read_square(path, side=side)) for path, _ in progress])
    return _labelled(pixels, [label for _, label in files], list(files_by_class))


def list_class_images(directory: Path) -> dict[str, list[Path]]:
    """Each class directory's name, and the images in it and below it."""
    class_directories = class_folders(directory)
    for path in class_directories:
        if path.name.lower() in _SPLIT_NAMES and len(class_folders(path)) > 1:
            raise ValueError(
                f"{path} is a split with class directories of its own. Pass that path."
            )
    files_by_class = {path.name: find_images(path) for path in class_directories}
    if not any(files_by_class.values()):
        raise ValueError(
            f"{directory} has no images in class folders, as in {directory / 'cat/1.png'}."
        )
    return files_by_class


def _sample_by_class(class_sizes: list[int], limit: int) -> np.ndarray:
    """`limit` fixed random indices, taken in rounds of one from every class.

    The last round cannot reach every class, and takes a random subset of them.
    """
    generator = np.random.default_rng(0)
    rounds = np.concatenate([generator.permutation(size) for size in class_sizes])
    return np.sort(np.argsort(rounds + generator.random(len(rounds)))[:limit])


def cifar10(folder: str | Path | None = None) -> Splits:
    """From `train/` and `test/` class folders in `folder` or ADVLAB_CIFAR10; else a download."""
    if folder := folder or path_setting("ADVLAB_CIFAR10"):
        train, test = (load_class_folders(Path(folder, part), 32) for part in ("train", "test"))
        if train.classes != test.classes:
            raise ValueError(f"In {folder}, train/ and test/ have different class folders.")
        return Splits(f"the images in {Path(folder).name}", train, test)
    try:
        parts = [
            torchvision.datasets.CIFAR10(cache_folder(), train, download=True)
            for train in (True, False)
        ]
    except (OSError, RuntimeError) as error:
        raise Unavailable(
            f"CIFAR-10 is not available ({download_failure(error)}). Set ADVLAB_CIFAR10 to a "
            "folder with train/<class>/ and test/<class>/ images."
        ) from error
    return Splits("CIFAR-10", *(_labelled(part.data, part.targets, part.classes) for part in parts))


def _labelled(pixels: np.ndarray, labels: list[int], classes: list[str]) -> Labelled:
    data = Labelled(torch.from_numpy(pixels), torch.tensor(labels), tuple(classes)).interleaved()
    return Labelled(data.x.permute(0, 3, 1, 2).contiguous() / 255, data.y, data.classes)
