"""Makes the course's own robust ResNet-18 by adversarially fine-tuning the standard one.

    advlab reproduce robust-resnet --data PHOTOS

PHOTOS is a folder of photos. They need no labels: on attacked crops, the model learns to give the
class probabilities and last feature map that the standard model gives on the clean crops.
"""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from torchvision.transforms import v2
from tqdm import tqdm

from advlab.attacks import Attack
from advlab.data.image_file import read_whole
from advlab.data.listing import image_files
from advlab.disk import whole
from advlab.models.patch import make_patch
from advlab.models.pretrained import COURSE_PATCH, standard_state_dict
from advlab.models.resnet import resnet18

EPS = 1.5 / 255
RAMP = 0.1  # ε grows from zero over this share of the steps; starting at full size collapses it
STEPS, BATCH, CROP, SEED = 7000, 32, 128, 0
SHORT_SIDE = 256
SAVE_EVERY = 500
LEARNING_RATE = 6e-4
FEATURE_WEIGHT = 2.0
FROZEN = ("network.layer4.1", "network.fc")  # keeps the patch under 8 MB


def features_and_logits(model: nn.Sequential, x: Tensor) -> tuple[Tensor, Tensor]:
    normalize, network = model
    *body, _, head = network.children()
    with torch.autocast("cpu", torch.bfloat16):
        features = nn.Sequential(*body)(normalize(x).contiguous(memory_format=torch.channels_last))
    return features.float(), head(features.float().mean((2, 3)))


def random_crops(photos: list[Tensor]) -> Tensor:
    """A batch of crops. A quarter are blended with another, since there are few photos."""
    crop = v2.Compose([v2.RandomResizedCrop(CROP, scale=(0.12, 0.8)), v2.RandomHorizontalFlip()])
    x = torch.stack([crop(photos[i]) for i in torch.randint(len(photos), (BATCH,))]) / 255
    blend = torch.rand(BATCH, 1, 1, 1) * (torch.rand(BATCH, 1, 1, 1) < 0.25) / 2
    return torch.lerp(x, x.roll(1, 0), blend).clamp(0, 1)


def loss_on_batch(student: nn.Sequential, teacher: nn.Sequential, x: Tensor, eps: float) -> Tensor:
    with torch.no_grad():
        wanted_features, wanted_logits = features_and_logits(teacher, x)
    wanted = wanted_logits.softmax(1)
    attack = Attack(eps, step_size=1.25 * eps, steps=1, start="uniform")
    x_adv = attack(lambda images: features_and_logits(student, images)[1], x, wanted)
    features, logits = features_and_logits(student, x_adv)
    return F.cross_entropy(logits, wanted) + FEATURE_WEIGHT * F.mse_loss(features, wanted_features)


def make(folder: Path, size: str, data: Path | None) -> None:
    """There is one size. A stopped run goes on from its checkpoint in `folder`."""
    if not (photos := image_files(data) if data else []):
        raise ValueError("--data must name a folder of photos.")
    torch.manual_seed(SEED)
    images = [v2.functional.pil_to_tensor(read_whole(photo, SHORT_SIDE)) for photo in photos]
    base = standard_state_dict()
    teacher, student = resnet18(base), resnet18(base).train()
    for model in (teacher, student):
        model.to(memory_format=torch.channels_last)
    for name in FROZEN:
        student.get_submodule(name).requires_grad_(False).eval()
    trained = [parameter for parameter in student.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(trained, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, STEPS, pct_start=0.02, cycle_momentum=False
    )
    checkpoint, parts = folder / "checkpoint.pt", (student, optimizer, schedule)
    for step in tqdm(range(_restore(checkpoint, parts) + 1, STEPS + 1), mininterval=5):
        eps = EPS * min(1, step / (RAMP * STEPS))
        optimizer.zero_grad()
        loss_on_batch(student, teacher, random_crops(images), eps).backward()
        optimizer.step()
        schedule.step()
        if step % SAVE_EVERY == 0:
            with whole(checkpoint) as partial:
                torch.save([step, torch.get_rng_state(), [p.state_dict() for p in parts]], partial)
    with whole(folder / COURSE_PATCH.name) as partial:
        save_file(make_patch(base, student[1].state_dict()), partial)
    checkpoint.unlink(missing_ok=True)


def _restore(checkpoint: Path, parts: tuple[Any, ...]) -> int:
    """The number of steps done."""
    if not checkpoint.exists():
        return 0
    step, generator, states = torch.load(checkpoint, weights_only=True)
    torch.set_rng_state(generator)
    for part, state in zip(parts, states, strict=True):
        part.load_state_dict(state)
    return step
