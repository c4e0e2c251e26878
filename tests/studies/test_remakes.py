"""The recipes of the other lessons, cut down to a few steps."""

import inspect
import json
from importlib import import_module

import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file

from advlab.data.manifest import sha256
from advlab.data.photos import bundled_photos
from advlab.recipes import defended_models, robust_resnet, toaster_patches
from advlab.studies.jobs import Worker
from advlab.studies.remakes import REMAKES, Making
from advlab.training import Recipe


@pytest.mark.parametrize("remake", REMAKES.values(), ids=REMAKES)
def test_every_recipe_has_the_one_entry_point(remake):
    module = import_module(f"advlab.recipes.{remake.module}")
    assert list(inspect.signature(module.make).parameters) == ["folder", "size", "data"]


def test_a_recipe_makes_only_what_is_missing_and_is_recorded(tmp_path, monkeypatch):
    stages = {"standard": [Recipe()], "pgd_trained": [Recipe(epochs=0)]}
    monkeypatch.setattr(defended_models, "STAGES", stages)
    (tmp_path / "standard.safetensors").write_bytes(b"from before the kill")
    Worker()([Making("defended_models", tmp_path, "quick", None)])
    assert (tmp_path / "standard.safetensors").read_bytes() == b"from before the kill"
    assert load_file(tmp_path / "pgd_trained.safetensors")["0.weight"].dtype == torch.float16
    made = json.loads((tmp_path / "made.json").read_bytes())
    assert made["sha256"] == {file.name: sha256(file) for file in tmp_path.glob("*.safetensors")}
    assert torch.__version__.startswith(made["versions"]["torch"])


@pytest.mark.slow
def test_the_patches_go_to_the_folder_that_is_named(tmp_path, monkeypatch):
    for name, value in {
        "STEPS": 1,
        "BATCH": 1,
        "HELD_OUT": 3,
        "load_photos": bundled_photos,
    }.items():
        monkeypatch.setattr(toaster_patches, name, value)
    toaster_patches.make(tmp_path, "quick", None)
    assert set(load_file(tmp_path / "patches.safetensors")) == {"many views", "one view"}


@pytest.mark.slow
def test_the_robust_resnet_resumes_to_the_same_weights(tmp_path, monkeypatch):
    Image.effect_mandelbrot((80, 80), (-2, -1, 1, 1), 50).save(tmp_path / "IMG_1.JPG")
    (tmp_path / "._IMG_1.JPG").write_text("what macOS leaves on a USB stick")
    base, crops, calls = torchvision.models.resnet18().state_dict(), robust_resnet.random_crops, []

    def stop_once(photos):
        calls.append(len(calls))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return crops(photos)

    small = {"STEPS": 3, "SAVE_EVERY": 2, "BATCH": 2, "CROP": 33, "random_crops": stop_once}
    for name, value in (small | {"standard_state_dict": lambda: base}).items():
        monkeypatch.setattr(robust_resnet, name, value)
    with pytest.raises(KeyboardInterrupt):
        robust_resnet.make(tmp_path / "resumed", "quick", tmp_path)
    for folder in ("resumed", "calm"):
        robust_resnet.make(tmp_path / folder, "quick", tmp_path)
    assert len(calls) == 3 + 1 + 3
    (resumed,), (calm,) = ((tmp_path / folder).iterdir() for folder in ("resumed", "calm"))
    assert sha256(resumed) == sha256(calm)
