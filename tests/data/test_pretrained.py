import sys
import time
from types import SimpleNamespace

import dill
import numpy as np
import pytest
import torch
from huggingface_hub import constants

from advlab.data import Unavailable, hub
from advlab.data.photos import bundled_photos
from advlab.models.pretrained import course_robust_resnet18, robust_resnet18, standard_resnet18
from advlab.models.resnet import IMAGENET_MEAN, IMAGENET_STD

PUBLISHED = "resnet18_linf_eps8.0.ckpt"


@pytest.fixture(scope="module")
def theirs():
    """A random ResNet-18, wrapped as the `robustness` library wraps it for training."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "torchvision.models.utils", torch.hub)
        from robustness.attacker import AttackerModel
        from robustness.imagenet_models import resnet18
    torch.manual_seed(0)
    dataset = SimpleNamespace(mean=torch.tensor(IMAGENET_MEAN), std=torch.tensor(IMAGENET_STD))
    return AttackerModel(resnet18(), dataset).eval()


def save_checkpoint(model, path, key="model", zipped=True, **extras):
    """What `robustness.train.train_model` saves on a GPU, with its cyclic schedule."""
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda t: np.interp([t], [0, 9], [1, 0])[0]
    )
    optimizer.state[model.model.fc.bias]["momentum_buffer"] = torch.ones(1000)
    checkpoint = {
        key: torch.nn.ModuleDict({"module": model}).state_dict(),  # DataParallel's names
        "optimizer": optimizer.state_dict(),
        "schedule": schedule.state_dict(),
        "epoch": 90,
        "amp": None,
        "adv_prec1": torch.tensor(20.0),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
        torch.save(checkpoint | extras, path, dill, _use_new_zipfile_serialization=zipped)
    return path


def test_the_standard_model_knows_the_bundled_photos():
    standard, photos = standard_resnet18(), bundled_photos()
    assert standard.kind == "standard" and not standard.model.training
    assert torch.equal(standard.model(photos.images).argmax(1), photos.labels)


def test_the_course_model_resists_an_attack_that_fools_the_standard_one():
    coffee = bundled_photos()[1]

    def survives(model):
        x = coffee.images
        for _ in range(5):
            x = x.detach().requires_grad_()
            torch.nn.functional.cross_entropy(model(x), coffee.labels).backward()
            x = (x + x.grad.sign() * course.eps / 5).clamp(0, 1)
        return model(x).argmax() == coffee.labels[0]

    course = course_robust_resnet18()
    assert survives(course.model) and not survives(standard_resnet18().model)


def test_cached_weights_need_no_network(served_standard, server):
    standard_resnet18()
    assert server.requests
    server.requests.clear()
    standard_resnet18()
    assert server.requests == []


def test_damaged_cached_weights_are_replaced(served_standard, standard_file):
    hub.standard_weights().fetch().write_bytes(b"damaged")
    assert hub.standard_weights().fetch().read_bytes() == standard_file.read_bytes()


def test_named_weights_are_verified(standard_file, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ADVLAB_STANDARD", str(standard_file))
    assert standard_resnet18().kind == "standard"
    with pytest.raises(Unavailable, match="mine is not a file"):
        standard_resnet18(tmp_path / "mine")
    (tmp_path / "mine").write_bytes(b"other weights")
    with pytest.raises(Unavailable, match="mine has the wrong checksum"):
        standard_resnet18(tmp_path / "mine")
    assert (tmp_path / "mine").exists() and server.requests == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("altered", "wrong checksum"),
        ("cut off", "cut off"),
        ("forbidden", "403"),
        ("refused", "connection failed"),
        ("silent", "Timeout"),
    ],
)
def test_a_failed_download_is_explained_and_leaves_nothing(
    fault, cause, server, downloaded, monkeypatch
):
    if fault == "silent":
        monkeypatch.setattr(hub, "TIMEOUTS_S", (0.2, 0.2))
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.files["model.safetensors"] = b"0123456789" * 100
    server.break_with(fault)
    with pytest.raises(Unavailable, match=f"{cause}.*model.safetensors.*ADVLAB_STANDARD"):
        standard_resnet18()
    assert downloaded() == []
    assert sum(waits) <= (5 if fault == "cut off" else 0)  # the client tries to resume


def test_the_hubs_offline_switch_is_obeyed(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(Unavailable, match="HF_HUB_OFFLINE"):
        standard_resnet18()
    assert server.requests == []


@pytest.mark.parametrize("zipped", [True, False], ids=["zip", "before torch 1.6"])
@pytest.mark.parametrize("key", ["model", "state_dict"])
def test_the_published_model_is_the_default(key, zipped, theirs, server, tmp_path, capsys):
    server.files[PUBLISHED] = save_checkpoint(theirs, tmp_path / "a", key, zipped).read_bytes()
    ours, x = robust_resnet18(), bundled_photos().images[:1]
    assert (ours.kind, ours.eps, ours.name) == ("published", 8 / 255, "published robust ResNet-18")
    torch.testing.assert_close(ours.model(x), theirs(x, with_image=False))
    # The hub's client also makes one API request of its own in each process.
    downloads = {path for path in server.requests if not path.startswith("/api/")}
    assert downloads == {f"/madrylab/robust-imagenet-models/resolve/main/{PUBLISHED}"}
    server.requests.clear()
    assert robust_resnet18().kind == "published" and server.requests == []
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("filename", "label", "levels"),
    [
        ("resnet18_linf_eps4.0.ckpt", "robust ResNet-18 (trained at L∞ ε = 4/255)", 4),
        ("resnet18_linf_eps0.5 (1).ckpt", "robust ResNet-18 (trained at L∞ ε = 0.5/255)", 0.5),
        ("resnet18_l2_eps3.ckpt", "robust ResNet-18 (trained at L2 ε = 3)", 1.972),
        ("resnet18_l2_eps0.ckpt", "(no adversarial training)", 1),
        ("eps4.ckpt", "ResNet-18 from eps4.ckpt (training budget unknown)", 1),
        ("linf_eps0_5.ckpt", "(training budget unknown)", 1),
    ],
)
def test_another_checkpoint_is_labelled_by_its_threat_model(
    filename, label, levels, theirs, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("ADVLAB_ROBUST", str(save_checkpoint(theirs, tmp_path / filename)))
    robust = robust_resnet18()
    assert robust.kind == "checkpoint" and robust.name.endswith(label)
    assert robust.eps * 255 == pytest.approx(levels, abs=1e-3)
    assert server.requests == []


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "403"), (b"<html>Sign in</html>", "does not load")]
)
def test_the_course_model_steps_in_under_its_own_name(
    content, cause, served_standard, server, capsys
):
    server.files[PUBLISHED] = content
    robust = robust_resnet18()
    assert (robust.kind, robust.eps, robust.name) == (
        "course",
        1 / 255,
        "course's robust ResNet-18",
    )
    said = capsys.readouterr().out
    assert cause in said and "ADVLAB_ROBUST" in said and "course's own" in said


@pytest.mark.parametrize("zipped", [True, False], ids=["zip", "before torch 1.6"])
def test_code_in_a_checkpoint_never_runs(theirs, tmp_path, zipped):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    path = save_checkpoint(theirs, tmp_path / "a", zipped=zipped, hook=Touch())
    assert robust_resnet18(path).kind == "course"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("length", [-4, 10**6])
def test_a_truncated_legacy_checkpoint_is_refused(theirs, tmp_path, length):
    path = save_checkpoint(theirs, tmp_path / "a", zipped=False)
    path.write_bytes(path.read_bytes()[:length])
    assert robust_resnet18(path).kind == "course"


def test_another_architecture_is_not_taken_for_the_published_model(tmp_path):
    torch.save({"model": {"module.model.fc.bias": torch.zeros(10)}}, tmp_path / PUBLISHED)
    assert robust_resnet18(tmp_path / PUBLISHED).kind == "course"


def test_choosing_the_course_model_never_asks_for_the_other(served_standard, server, monkeypatch):
    monkeypatch.setenv("ADVLAB_ROBUST", "course")
    assert robust_resnet18().kind == "course"
    assert not any(PUBLISHED in path for path in server.requests)
