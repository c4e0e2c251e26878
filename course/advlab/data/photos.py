"""Labelled photos for ImageNet classifiers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.models import ResNet18_Weights
from torchvision.transforms.v2.functional import pil_to_tensor

from advlab.data import Unavailable
from advlab.data.image_file import read_square
from advlab.data.listing import image_files
from advlab.data.manifest import read_manifest
from advlab.data.nips17 import fetch_photos
from advlab.data.settings import wants_bundled_photos
from advlab.paths import DATA

CLASSES = 1000
IMAGENET_CROP = 224 / 256  # the share of the short side that published accuracies look at


@dataclass(frozen=True, eq=False)
class Photos:
    images: Tensor  # (N, 3, 224, 224), float32, multiples of 1/255 in [0, 1]
    labels: Tensor  # (N,), ImageNet classes counted from 0
    targets: Tensor  # (N,), the class that a targeted attack aims for
    credits: tuple[str, ...]  # photographer and licence
    source: str  # a few words for captions

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int | slice | Sequence[int] | Tensor) -> "Photos":
        """Some of the photos. One photo is a batch of one."""
        rows = torch.arange(len(self))[index.cpu() if isinstance(index, Tensor) else index]
        kept = rows.reshape(-1).tolist()
        credits = tuple(self.credits[row] for row in kept)
        return Photos(
            self.images[kept], self.labels[kept], self.targets[kept], credits, self.source
        )

    def to(self, device: torch.device | str) -> "Photos":
        images, labels, targets = (t.to(device) for t in (self.images, self.labels, self.targets))
        return replace(self, images=images, labels=labels, targets=targets)


def class_names() -> list[str]:
    return list(ResNet18_Weights.IMAGENET1K_V1.meta["categories"])


def load_photo(path: str | Path, share: float = 1.0) -> Tensor:
    """Your own photo, upright: (1, 3, 224, 224) in [0, 1].

    It is cut to a square in the middle, `share` of the short side wide, and scaled.
    A 224×224 image keeps every pixel as it is, so a saved attack loads unchanged.
    """
    return pil_to_tensor(read_square(Path(path).expanduser(), share))[None].contiguous() / 255


def load_photos() -> Photos:
    """64 photos from the NIPS 2017 competition, the panda first; failing that, the bundled ones."""
    if wants_bundled_photos():
        return bundled_photos()
    try:
        paths = fetch_photos()
    except Unavailable as error:
        photos = bundled_photos()
        print(f"{error}\nUsing the {len(photos)} photos bundled with the course instead.")
        return photos
    facts = read_manifest()["downloads"]["nips17"]["files"]
    return _photos({path: facts[path.name] for path in paths}, "NIPS 2017 photos")


def bundled_photos() -> Photos:
    """A few CC0 and public-domain photos, the cat first. They are model-labelled."""
    bundled = read_manifest()["bundled"]
    facts = {DATA / name: entry for name, entry in bundled.items() if name.startswith("photos/")}
    return _photos(facts, "bundled photos")


def load_labelled_folder(folder: str | Path) -> Photos:
    """Photos named like `388_panda.jpg`. Each target is 500 classes on; each credit, the name."""
    folder = Path(folder).expanduser()
    facts = {}
    for path in image_files(folder):
        number = re.match(r"\d+", path.name)
        if not number or (label := int(number[0])) >= CLASSES:
            raise ValueError(f"The name of {path} must start with its class, from 0 to 999.")
        target = (label + CLASSES // 2) % CLASSES
        facts[path] = {"label": label, "target": target, "credit": path.name}
    if not facts:
        raise ValueError(f"There is no photo in {folder}.")
    return _photos(facts, f"photos in {folder.resolve().name}", IMAGENET_CROP)


def _photos(facts: Mapping[Path, Mapping[str, Any]], source: str, share: float = 1.0) -> Photos:
    return Photos(
        images=torch.cat([load_photo(path, share) for path in facts]),
        labels=torch.tensor([photo["label"] for photo in facts.values()]),
        targets=torch.tensor([photo["target"] for photo in facts.values()]),
        credits=tuple(photo["credit"] for photo in facts.values()),
        source=source,
    )
